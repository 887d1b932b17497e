-- What people have said of each signature. Its entries are stored as those of a test with no file, in the class `signature`.
select
    test_name as signature,
{%- for field in ('skip_reason', 'assignee', 'state', 'ticket', 'comments', 'review_by') %}
    max(case when field = '{{ field }}' then nullif(value, '') end) as {{ field }},
{%- endfor %}
    max(updated_at) as updated_at
from _triage
where test_file = '' and test_class = 'signature' and config = ''
group by test_name
