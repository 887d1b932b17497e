-- Which coverage is lost without being a gap?
-- One row per commit and test that every lane skips, and per commit, lane and test that passes on CUDA and is expected to
-- fail on that lane. Excluded files and classes have no rows.
--
-- lane: The lane on which it is expected to fail. Null for `skipped_everywhere`.
-- kind: `xfailed`, or `skipped_everywhere`: no lane ran it under this config, one skipped it, and none lost it.
-- message: Why it is expected to fail, or why it was skipped: on CUDA, if it was skipped there.
-- ran_in_config: For `skipped_everywhere`, another config under which a lane did run it, such as `slow`.
select * from _untested
