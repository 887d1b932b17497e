-- Part of commit_diff.sql: each verdict, with how the other commit would show the test if it lacked it.
v.lane as lane,
v.config as config,
v.test_file as test_file,
v.test_class as test_class,
v.test_name as test_name,
cast(assumeNotNull(v.status) as String) as status,
v.message as message,
assumeNotNull(other.picks_tests = 1) as other_picks,
multiIf(
    other.all_lost = 1 or hasAny(other.lost, [v.test_file, assumeNotNull(v.module), assumeNotNull(v.flat_name)]), 'UNKNOWN',
    other.subset = 1, '',
    'MISSED'
) as other_status,
assumeNotNull(v.four_gpu = 1 and other.four_gpu = 0) as other_lacks_four
from {database}.diff_verdicts as v
all inner join (
    select *, JSONExtract(assumeNotNull(lost_files), 'Array(String)') as lost from {database}.diff_absences
) as other on other.lane = v.lane and other.config = v.config
