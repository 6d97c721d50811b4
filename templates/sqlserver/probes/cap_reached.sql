SELECT 1 FROM {{ relation }} HAVING COUNT_BIG(*) >= {{ limit }}
