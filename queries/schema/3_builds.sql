-- The list of commits asks each of them for these few jobs.
create index _jobs_missing_builds on _jobs (run_id) where build_lane is not null;
