-- What should we fix first?
-- A commit's gaps in groups, largest first. `by` is site, message, template, operator, dtype, reason or file. It defaults
-- to site once `parity blame` has found some, else to message. Gaps with no site are grouped by message.
-- The other parameters are those of gaps_of_a_commit.
--
-- label: What the group's gaps share.
-- tests: How many gaps it has.
-- agree_points: What closing them adds to the lane's headline.
-- gpu_minutes: The time that they take on CUDA.
-- files: How many test files they are in.
-- example: One of them.
-- grouped_by: What `label` is.
-- text: The site's source.
-- url: The site's permalink.
-- author: Who last changed the site's line.
-- pr: In which pull request.
-- masked_message: For a group by message, the `masked_message` of its gaps.
-- cause: For a group of tests that did not run and have no message, their `cause`.
-- wont_fix: How many of its gaps are marked `wont_fix`.
{% set wanted = '(select wanted from chosen)' %}
{% set by_message = "(" ~ wanted ~ " = 'message' or (" ~ wanted ~ " = 'site' and site is null))" -%}
with chosen as materialized (
    select case
        when :by != '' then :by
        when exists (select 1 from gap_sites where sha = :sha) then 'site'
        else 'message'
    end as wanted
),

counted as materialized (
{{ gap_groups({
    'grouped_by': "iif(" ~ by_message ~ ", 'message', " ~ wanted ~ ")",
    'shared': "case " ~ wanted ~ " when 'site' then site when 'template' then template when 'operator' then operator
        when 'dtype' then dtype when 'reason' then skip_reason when 'file' then test_file end",
    'masked_message': "iif(" ~ by_message ~ ", nullif(masked_message, ''), null)",
    'cause': "iif(" ~ by_message ~ " and coalesce(masked_message, '') = '', cause, null)",
}, gap_filters(), {'wont_fix': "sum(state = 'wont_fix')"}) }}
)

select
    g.lane,
    coalesce(
        g.shared, g.masked_message, '(did not run: ' || replace(g.cause, '_', ' ') || ')', '(skipped with no message)'
    ) as label,
    g.gaps as tests,
    g.agree_points,
    g.gpu_minutes,
    g.files,
    g.example,
    g.grouped_by,
    s.text,
    s.url,
    s.author,
    s.pr,
    g.masked_message,
    g.cause,
    g.wont_fix
from counted g
left join (select * from _blamed_sites where sha = :sha) s on g.grouped_by = 'site' and s.site = g.shared
where g.shared is not null or g.grouped_by = 'message'
order by tests desc, gpu_minutes, lane, label
