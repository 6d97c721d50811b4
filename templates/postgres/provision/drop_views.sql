DROP VIEW {{ views }}
