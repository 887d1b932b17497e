-- Which gaps opened or closed between two commits, and why?
-- `config` is a list with commas, by default the headline's. `cause` is optional. One lane stands for both; with none,
-- every lane that both commits have is compared with itself.
select
    g.cause, g.count, g.config, g.test_file, g.test_class, g.test_name,
    g.status, g.other_status, g.other_cuda_status, g.message, g.masked_message, g.lane_b as lane
{{ from_gap_changes() }}
    and iif(:config = '', g.config in {{ headline_configs }}, {{ in_configs('g.config') }})
    and (:cause = '' or g.cause = :cause)
order by g.lane_b, g.config, g.test_file, g.test_class, g.test_name
