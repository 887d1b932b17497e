-- What decides how a diff shows a test that has no verdict?
-- One row per commit, lane and config. The test is UNKNOWN if `all_lost`, if `lost_files` names its file, if
-- `ended_early` and `whole_files` does not name its file, or if `picks_tests` and nothing of its class ran.
-- Otherwise it has no row on a `subset` lane or in one of `moved_files`, and is MISSED anywhere else.
--
-- all_lost: 1 when every test without a verdict is UNKNOWN.
-- lost_files: A JSON list of the files in which such a test is UNKNOWN.
-- picks_tests: 1 when the run may have picked part of the suite.
-- four_gpu: 1 when `distributed_4gpu` ran.
-- ended_early: 1 when a job ended badly, and so may have left files out.
-- whole_files: With `ended_early`, a JSON list of the files that are proved whole, or to have moved. A name without a backend stands for every backend.
-- moved_files: A JSON list of the files that ran under `inductor` in place of this config.
-- losses: A JSON list of each loss's cause and file. The file is empty when the loss names none.
-- skip_terms: A JSON list of the terms that deselect tests, in the order tried. Each has its file (empty for all), its message, and the words to find.
-- excluded_files: A JSON list of the files that the run was told to exclude.
select
    s.sha,
    s.lane,
    s.config,
    cast(exists (
        select 1 from _losses where side_id = s.id and {{ is_outright('cause') }} and test_file is null
    ) as integer) as all_lost,
    (
        select json_group_array(distinct test_file) from _losses
        where side_id = s.id and test_file is not null and cause != 'earlier_failure'
    ) as lost_files,
    cast(exists (select 1 from _losses where side_id = s.id and cause = 'not_picked') as integer) as picks_tests,
    s.subset,
    s.four_gpu,
    cast(exists (
        select 1 from _losses where side_id = s.id and cause = 'ended_early' and test_file is null
    ) as integer) as ended_early,
    (
        select json_group_array(f.name) from _whole_files w cross join _files f on f.id = w.file_id where w.side_id = s.id
    ) as whole_files,
    (
        select json_group_array(f.name) from _moved_files m cross join _files f on f.id = m.file_id where m.side_id = s.id
    ) as moved_files,
    (
        select json_group_array(distinct json_array(cause, coalesce(test_file, ''))) from _losses where side_id = s.id
    ) as losses,
    {{ skip_terms_as_json('s.id') }} as skip_terms,
    (select json_group_array(test_file) from _excluded_files where side_id = s.id) as excluded_files
from _sides s
