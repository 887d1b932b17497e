-- Of an import: the commit whose CUDA its lanes are compared with, and the versions that it tested.
alter table _commits add column baseline_sha text;
alter table _commits add column torch_version text;
alter table _commits add column rocm_version text;
create index _commits_baseline on _commits (baseline_sha) where baseline_sha is not null;

-- The tests that only such a baseline has, and that are no gaps.
alter table _sides add column only_baseline integer not null default 0;
