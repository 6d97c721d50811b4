-- A small fictional shop on MySQL or MariaDB, before any agent is provisioned.
CREATE DATABASE shop;
CREATE DATABASE hr;
CREATE DATABASE price_list;
USE shop;

CREATE TABLE customers (id int PRIMARY KEY, country char(2) NOT NULL, email varchar(100) NOT NULL);
CREATE TABLE orders (
    id          int AUTO_INCREMENT PRIMARY KEY,
    reference   varchar(20) NOT NULL,
    customer_id int NOT NULL,
    total       decimal(10, 2) NOT NULL,
    handling    varchar(10) NOT NULL,           -- 'secure' rows are sensitive
    FOREIGN KEY (customer_id) REFERENCES customers (id)
);
CREATE TABLE visits (id int AUTO_INCREMENT PRIMARY KEY, page varchar(50), note varchar(50)) ENGINE = MyISAM;
CREATE TABLE hr.salaries (id int PRIMARY KEY, monthly_pay int NOT NULL, bank_account varchar(20) NOT NULL);
CREATE TABLE price_list.products (id int PRIMARY KEY, price decimal(10, 2) NOT NULL);

INSERT INTO customers VALUES (1, 'NL', 'first@customer.example'), (2, 'PT', 'second@customer.example');
INSERT INTO orders VALUES (1, 'ORD-0001', 1, 84.00, 'standard'), (2, 'SEC-0002', 2, 1800.00, 'secure'), (3, 'ORD-0003', 2, 12.50, 'standard');
INSERT INTO visits VALUES (1, '/', 'first');
INSERT INTO hr.salaries VALUES (1, 2400, 'ACCT-000001');
INSERT INTO price_list.products VALUES (1, 4.20);

DELIMITER //
CREATE FUNCTION pay_of(employee int) RETURNS int READS SQL DATA
BEGIN
    RETURN (SELECT monthly_pay FROM hr.salaries WHERE id = employee);
END//
CREATE PROCEDURE give_raise() UPDATE hr.salaries SET monthly_pay = monthly_pay + 100//
DELIMITER ;
