SELECT 1 FROM {{ relation }} HAVING COUNT(*) >= {{ limit }}
