-- For a test, each other test that it could become by moving: in its file, by name without class and device suffix,
-- or in another file, by class and name. Look rows up by block and slot.
{% macro ends_with(name, suffix) -%}
{{ suffix }} != '' and substr({{ name }}, -length({{ suffix }})) = {{ suffix }}
{%- endmacro %}
select t.block_id, t.slot, k.class_id, u.block_id as other_block_id, u.slot as other_slot, uk.class_id as other_class_id
from _tests t
cross join _blocks k on k.id = t.block_id
cross join _classes c on c.id = k.class_id
left join _device_suffixes own on {{ ends_with('t.name', 'own.suffix') }}
cross join _device_suffixes d
cross join _tests u on u.name = substr(t.name, 1, length(t.name) - length(coalesce(own.suffix, ''))) || d.suffix
cross join _blocks uk on uk.id = u.block_id
cross join _classes uc on uc.id = uk.class_id
where (u.block_id != t.block_id or u.slot != t.slot)
    and (uc.file_id = c.file_id or (uc.name = c.name and u.name = t.name))
    -- Only one suffix is taken off.
    and (d.suffix != '' or not exists (select 1 from _device_suffixes more where {{ ends_with('u.name', 'more.suffix') }}))
