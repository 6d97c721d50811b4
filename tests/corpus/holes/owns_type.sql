-- what: the agent owns a type that a table uses
-- since: 13
-- check: ownership
-- names: ops.grade
-- repair: manual
CREATE TYPE ops.grade AS ENUM ('a');
ALTER TYPE ops.grade OWNER TO agent_reader;
