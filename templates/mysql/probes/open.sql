{# Opening a view locks every table that its functions use, so a read-only session refuses one that can write. #}
/* opened only */ SELECT 1 FROM {{ relation }} LIMIT 0
