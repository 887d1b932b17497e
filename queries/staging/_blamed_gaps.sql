-- What `parity blame` found for a gap. Look rows up with the macro `blamed`. `path` is null where it found no site.
select
    b.sha,
    k.test_file,
    k.test_class,
    k.test_name,
    k.message,
    k.cause,
    s.path || ':' || s.line as site,
    iif(
        b.at_commit,
        'https://github.com/' || coalesce((select value from _settings where name = 'repo'), 'pytorch/pytorch')
            || '/blob/' || b.sha || '/'
            || replace(replace(replace(replace(s.path, '%', '%25'), ' ', '%20'), '#', '%23'), '?', '%3F') || '#L' || s.line,
        null
    ) as url,
    s.path,
    s.line,
    s.kind,
    s.text,
    s.condition,
    s.issue_url,
    s.owners,
    s.commit_sha,
    s.author,
    s.authored_at,
    s.pr
from _blames b
cross join _skips k
cross join _skip_sites x on x.blame_id = b.id and x.skip_id = k.id
left join _sites s on s.id = x.site_id
