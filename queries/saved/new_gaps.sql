-- Which gaps does B have that A surely did not?
-- Gaps that lost evidence may have hidden at A are left out. One lane stands for both; with none, every lane that both
-- commits have is compared with itself.
select g.lane_b as lane, g.config, g.test_file, g.test_class, g.test_name, g.status, g.cause, g.message
{{ from_gap_changes() }}
    and g.is_new
order by g.lane_b, g.config, g.test_file, g.test_class, g.test_name
