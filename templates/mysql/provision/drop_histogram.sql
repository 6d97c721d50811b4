ANALYZE TABLE {{ table }} DROP HISTOGRAM ON {{ column }};
