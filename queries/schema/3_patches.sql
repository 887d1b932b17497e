-- The patches and pull requests' texts that `unskip` wrote. It replaces no other file.
create table _patch_files (name blob, digest text, primary key (name, digest)) without rowid;

-- What the site's condition reads: `rocm` alone, an `architecture`, a `version`, or `unknown`. Null from earlier releases.
alter table _sites add column condition text;
