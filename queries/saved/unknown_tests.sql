-- Which tests does lost evidence hide?
-- Those that are UNKNOWN on a lane, or on CUDA beside it. `lane` and `config` are optional.
select p.lane, p.config, p.test_file, p.test_class, p.test_name, p.status, p.cuda_status, p.cause, p.cause_detail
from parity p
where p.sha = :sha and 'UNKNOWN' in (p.status, p.cuda_status)
    and p.lane in (select lane from parity_summary where sha = :sha and unknown and :lane in ('', lane))
    and p.config in (
        select config from parity_summary where sha = :sha and unknown and :lane in ('', lane) and {{ in_configs('config') }}
    )
