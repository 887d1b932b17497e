-- Every test of a lane beside CUDA's, with the cause of the lane's status, or else CUDA's, when it is MISSED or UNKNOWN.
-- Without `needs_lookup`, both statuses are the lane's verdict and there is no cause. Filtering on it passes over whole blocks.
{% macro of_absence(column, if_no_shared_file) -%}
case when c.no_shared_file and not c.ran_b then {{ if_no_shared_file }} else {{ of_cause(
    column, "iif(c.status_a in ('MISSED', 'UNKNOWN'), c.side_a, c.side_b)", 'c',
    "c.status_a in ('MISSED', 'UNKNOWN') or c.status_b in ('MISSED', 'UNKNOWN')",
) }} end
{%- endmacro %}
select
    c.sha_a as sha,
    c.lane_a as lane,
    c.config,
    c.test_file,
    c.test_class,
    c.test_name,
    c.excluded,
    c.status_a as status,
    c.status_b as cuda_status,
    {{ of_absence('cause', "'no_shared_file'") }} as cause,
    {{ of_absence('detail', "'cuda: it has no test file in common with this lane'") }} as cause_detail,
    (c.codes_a is not c.codes_b or instr(c.codes_a, cast('U' as blob))) and (c.codes_differ or c.status_a = 'UNKNOWN')
        as needs_lookup
from _compared c
where c.side_b = c.cuda_a
