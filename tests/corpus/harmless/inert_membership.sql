-- what: a membership with no INHERIT, SET or ADMIN
-- since: 16
GRANT payroll TO agent_reader WITH INHERIT FALSE, SET FALSE;
