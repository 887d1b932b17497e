-- Which tests are flaky, and is it getting worse?
-- One row per lane, config and test, over the `last` commits (default 100) up to `sha` (default: the newest on main).
-- Up to an import, those are the imports; up to a PR's commit, that PR's commits. `top` keeps so many of each
-- lane's flakiest tests and any that tie, which is quicker. A personal run beside the team's counts only when `lane` names it.
--
-- flakes: The commits on which it failed and then passed.
-- relapses: How often it failed again, after failing on one commit and passing on a later one.
-- failures: Those on which it never passed.
-- runs: Those on which it passed or failed.
-- flake_pct: `flakes` as a share of `runs`.
-- newer_flake_pct: The same, in the newer half of the commits.
-- older_flake_pct: The same, in the older half.
-- last_flaked_sha: The newest commit on which it was flaky, or with no `flakes`, on which it failed. `message` and `job_url` are from there.
with {{ period() }},

counted as (
    {{ flake_counts(
        "(:lane = s.lane or :lane = '' and not " ~ is_aside('s') ~ ") and " ~ in_configs('s.config'),
        "cast(coalesce(nullif(:top, ''), 1 << 62) as integer)"
    ) }}
)

select
    lane,
    config,
    test_file,
    test_class,
    test_name,
    flakes,
    relapses,
    failures,
    runs,
    100.0 * flakes / runs as flake_pct,
    100.0 * newer_flakes / newer_runs as newer_flake_pct,
    100.0 * (flakes - newer_flakes) / (runs - newer_runs) as older_flake_pct,
    sha as last_flaked_sha,
    message,
    (select url from jobs where id = job_id) as job_url
from counted
order by flakes + relapses desc, flake_pct desc, lane, config, test_file, test_class, test_name
