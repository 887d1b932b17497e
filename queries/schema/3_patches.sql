-- The patches and pull requests' texts that `unskip` wrote. It replaces no other file.
create table _patch_files (name blob, digest text, primary key (name, digest)) without rowid;
