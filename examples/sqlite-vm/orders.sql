create table orders (id integer primary key, customer text, total);
insert into orders
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)
    select i, 'customer ' || (i * 7919 % 5000), iif(i % 10, i % 97, i % 97 + 0.5) from n;
select count(distinct customer) from orders;
create index by_customer on orders (customer);
select id, total from orders where id <= 20;
