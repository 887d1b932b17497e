-- The assignee that the owner rules give a failure. It is for a test and a message, so all commits and lanes share it.
-- What a failed file or job lacks is ''.
create table _failure_owners (
    test_name text,
    test_class text,
    test_file text,
    message text,
    assignee text not null,
    rule text not null,
    primary key (test_name, test_class, test_file, message)
) without rowid;
