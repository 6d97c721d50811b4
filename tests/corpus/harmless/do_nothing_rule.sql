-- what: a rule that makes the server skip the permission check
-- since: 13
CREATE RULE ignore AS ON DELETE TO reporting.depots DO INSTEAD NOTHING;
