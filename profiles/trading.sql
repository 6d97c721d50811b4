-- A small fictional trading company on SQL Server, before any agent is provisioned.
CREATE SCHEMA sales AUTHORIZATION dbo;
GO
CREATE SCHEMA stock AUTHORIZATION dbo;
GO
CREATE SCHEMA hr AUTHORIZATION dbo;
GO
CREATE TABLE stock.products (id int PRIMARY KEY, name nvarchar(100) NOT NULL, price decimal(10, 2) NOT NULL);
CREATE TABLE sales.customers (id int PRIMARY KEY, country nchar(2) NOT NULL, email nvarchar(200) NOT NULL);
CREATE TABLE sales.orders (id int PRIMARY KEY, customer_id int NOT NULL REFERENCES sales.customers, total decimal(12, 2) NOT NULL, confidential bit NOT NULL);
CREATE TABLE hr.employees (id int PRIMARY KEY, display_title nvarchar(100) NOT NULL, department nvarchar(50) NOT NULL, salary int NOT NULL);
GO
INSERT INTO stock.products VALUES (1, N'Green tea', 4.20), (2, N'Rye flour', 1.80);
INSERT INTO sales.customers VALUES (1, N'NL', N'first@customer.example'), (2, N'PT', N'second@customer.example');
INSERT INTO sales.orders VALUES (1, 1, 84.00, 0), (2, 2, 1800.00, 1);
INSERT INTO hr.employees VALUES (1, N'Buyer', N'Purchasing', 41000), (2, N'Clerk', N'Accounts', 33000);
GO
CREATE PROCEDURE hr.give_raise AS UPDATE hr.employees SET salary = salary + 100;
GO
