{# Made on the server, so that no plan or log ever holds it. #}
CREATE TABLE {{ name }} AS SELECT sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())) AS k
