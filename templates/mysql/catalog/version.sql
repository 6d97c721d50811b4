SELECT @@version
