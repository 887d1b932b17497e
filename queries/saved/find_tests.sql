-- Which tests have this in their name?
-- Searches file::class::name in any letter case. A space stands for any text. The closest names come first.
with wanted as materialized (
    select
        trim(:fragment) as fragment,
        '%' || replace(replace(replace(replace(trim(:fragment), '\', '\\'), '%', '\%'), '_', '\_'), ' ', '%') || '%' as pattern
)

select test_file, test_class, test_name
from wanted
cross join tests
where fragment != '' and test_file || '::' || test_class || '::' || test_name like pattern escape '\'
order by test_name != fragment, not instr(test_name, fragment), length(test_name), test_name, test_file, test_class
