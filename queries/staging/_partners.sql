-- For a test that moved between two sides: what it is on the other. This is the only definition of a move, and it reads
-- the same from either side. Look rows up by both sides, block and slot.
{# Whether a namesake other than the partner is, or may be, new on a side. #}
{% macro has_rival(block_id, slot, partner_block_id, partner_slot, side, other) -%}
exists (
        select 1 from _namesakes r
        where r.block_id = {{ block_id }} and r.slot = {{ slot }}
            -- Naming the class puts this test last, and keeps SQLite from reading every name to build a Bloom filter.
            and case when r.other_class_id and (r.other_block_id != {{ partner_block_id }} or r.other_slot != {{ partner_slot }}) then
                {{ only_on(side ~ '_cuda.id', other ~ '_cuda.id', 'r.other_block_id', 'r.other_slot') }}
                or {{ only_on(side ~ '.id', other ~ '.id', 'r.other_block_id', 'r.other_slot') }}
            end
    )
{%- endmacro %}
select here.id as side_id, there.id as other_id, n.block_id, n.slot, n.other_block_id, n.other_slot
from _sides here
cross join _sides there
cross join _sides here_cuda on here_cuda.id = iif(here.lane = 'cuda', here.id, here.cuda_id)
cross join _sides there_cuda on there_cuda.id = iif(there.lane = 'cuda', there.id, there.cuda_id)
cross join _namesakes n
where here_cuda.id != there_cuda.id
    and {{ only_on('here_cuda.id', 'there_cuda.id', 'n.block_id', 'n.slot') }}
    -- A case, so that the cheap tests come first.
    and case
        when not {{ only_on('there_cuda.id', 'here_cuda.id', 'n.other_block_id', 'n.other_slot') }} then 0
        when {{ has_verdict('there.id', 'n.block_id', 'n.slot') }} then 0
        when {{ has_verdict('here.id', 'n.other_block_id', 'n.other_slot') }} then 0
        -- The lane ran it under both names, or misses it under both.
        when {{ has_verdict('here.id', 'n.block_id', 'n.slot') }}
            != {{ has_verdict('there.id', 'n.other_block_id', 'n.other_slot') }} then 0
        when {{ has_rival('n.block_id', 'n.slot', 'n.other_block_id', 'n.other_slot', 'there', 'here') }} then 0
        when {{ has_rival('n.other_block_id', 'n.other_slot', 'n.block_id', 'n.slot', 'here', 'there') }} then 0
        -- Each name is proved absent from the other side, on the lane and on CUDA.
        else not exists (
            select 1
            from _either back
            cross join _either on_cuda
            cross join _sides has on has.id = iif(on_cuda.is_b, iif(back.is_b, there_cuda.id, here_cuda.id), iif(back.is_b, there.id, here.id))
            cross join _sides lacks on lacks.id = iif(on_cuda.is_b, iif(back.is_b, here_cuda.id, there_cuda.id), iif(back.is_b, here.id, there.id))
            where back.is_b in (0, 1) and on_cuda.is_b in (0, 1) and (
                not (
                    select case
                        when a.status is not 'UNKNOWN' then a.status is not null or not on_cuda.is_b
                        -- An import that only looks as if it stopped early did get as far as this test, by its other name.
                        else not on_cuda.is_b and {{ has_verdict('here.id', 'n.block_id', 'n.slot') }} and exists (
                            select 1 from _losses where id = a.loss_id and cause = 'ended_early' and job_id is null and not expected
                        )
                    end
                    from _absences a where a.side_id = lacks.id and a.class_id = iif(back.is_b, n.other_class_id, n.class_id)
                )
                or has.four_gpu > lacks.four_gpu and {{ of_verdict(
                    'four_gpu', 'has.id', 'iif(back.is_b, n.other_block_id, n.block_id)', 'iif(back.is_b, n.other_slot, n.slot)'
                ) }}
                or not back.is_b and {{ share_no_file('has', 'lacks') }}
            )
        )
    end
