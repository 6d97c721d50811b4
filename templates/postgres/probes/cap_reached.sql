SELECT FROM {{ relation }} HAVING count(*) >= {{ limit }}
