-- Dates come in many spellings.
SELECT '2024-1-5'::date, '20240105'::date, '1/5/2024'::date, 'January 5, 2024'::date, '5 jan 24'::date, '2024-Jan-05'::date, '05-Jan-2024'::date, '0044-03-15 BC'::date, 'epoch'::date, '-infinity'::date;
> date:date | date:date | date:date | date:date | date:date | date:date | date:date | date:date | date:date | date:date
> 2024-01-05 | 2024-01-05 | 2024-01-05 | 2024-01-05 | 2024-01-05 | 2024-01-05 | 2024-01-05 | 0044-03-15 BC | 1970-01-01 | -infinity
SELECT '2023-02-29'::date;
> ERROR 22008: date/time field value out of range: "2023-02-29"
SELECT '13/1/2024'::date;
> ERROR 22008: date/time field value out of range: "13/1/2024"
SELECT 'soon'::date;
> ERROR 22007: invalid input syntax for type date: "soon"
SELECT '5874898-01-01'::date;
> ERROR 22008: date out of range: "5874898-01-01"
SET datestyle = 'ISO, DMY';
> SET
SELECT '13/1/2024'::date;
> date:date
> 2024-01-13
RESET datestyle;
> RESET
SELECT '2024-01-05T10:20:30.1234567Z'::timestamptz, 'Fri Jan 05 10:20:30 2024 PST'::timestamptz, '2024-01-05 10:20 PM +0530'::timestamptz, '20240105T102030'::timestamp, '2024-07-01 12:00 Europe/Paris'::timestamptz, 'Fri, 05 Jan 2024 10:20:30 GMT'::timestamptz;
> timestamptz:timestamptz | timestamptz:timestamptz | timestamptz:timestamptz | timestamp:timestamp | timestamptz:timestamptz | timestamptz:timestamptz
> 2024-01-05 10:20:30.123457+00 | 2024-01-05 18:20:30+00 | 2024-01-05 16:50:00+00 | 2024-01-05 10:20:30 | 2024-07-01 10:00:00+00 | 2024-01-05 10:20:30+00
SELECT '2024-01-05 24:00'::timestamp, '2024-01-05 23:59:60'::timestamp, '2024-01-05 10:20:30.5'::timestamp(0), '294276-12-31 23:59:59'::timestamp, '0001-01-01 00:00+01 BC'::timestamptz;
> timestamp:timestamp | timestamp:timestamp | timestamp:timestamp | timestamp:timestamp | timestamptz:timestamptz
> 2024-01-06 00:00:00 | 2024-01-06 00:00:00 | 2024-01-05 10:20:31 | 294276-12-31 23:59:59 | 0002-12-31 23:00:00+00 BC
SELECT '2024-01-05 25:00'::timestamp;
> ERROR 22008: date/time field value out of range: "2024-01-05 25:00"
SELECT '2024-01-05 10:00+17'::timestamptz;
> ERROR 22009: time zone displacement out of range: "2024-01-05 10:00+17"
SELECT '294277-01-01'::timestamp;
> ERROR 22008: timestamp out of range: "294277-01-01"
SELECT '12:00 AM'::time, '040506'::time, '24:00'::time, 'allballs'::time, '04:05:06-08'::timetz, '04:05+05:30'::timetz AT TIME ZONE 'UTC', '12:00+01'::timetz < '12:00+00';
> time:time | time:time | time:time | time:time | timetz:timetz | timezone:timetz | ?column?:bool
> 00:00:00 | 04:05:06 | 24:00:00 | 00:00:00 | 04:05:06-08 | 22:35:00+00 | t
SELECT 'today'::date = current_date, 'now'::timestamptz = now(), 'tomorrow'::date - 'yesterday'::date;
> ?column?:bool | ?column?:bool | ?column?:int4
> t | t | 2

-- Intervals.
SELECT '1 year 2 mons -3 days 04:05:06'::interval, '1.5 months'::interval, '1.5 years'::interval, '@ 1h 30m ago'::interval, '1-2'::interval, '3 4:05'::interval, 'P1Y2M3W4DT5H6M7.5S'::interval, '-1 day +2 hours'::interval, '90'::interval, '100:00'::interval;
> interval:interval | interval:interval | interval:interval | interval:interval | interval:interval | interval:interval | interval:interval | interval:interval | interval:interval | interval:interval
> 1 year 2 mons -3 days +04:05:06 | 1 mon 15 days | 1 year 6 mons | -01:30:00 | 1 year 2 mons | 3 days 04:05:00 | 1 year 2 mons 25 days 05:06:07.5 | -1 days +02:00:00 | 00:01:30 | 100:00:00
SELECT interval '5' minute, interval '1 day 2:03:04' hour, interval '1.2345' second(2), '1 year 5 months'::interval::interval year;
> interval:interval | interval:interval | interval:interval | interval:interval
> 00:05:00 | 1 day 02:00:00 | 00:00:01.23 | 1 year
SELECT '1 day 1 day'::interval;
> ERROR 22007: invalid input syntax for type interval: "1 day 1 day"
SELECT '3000000000 days'::interval;
> ERROR 22015: interval field value out of range: "3000000000 days"
SELECT interval '1 mon' = '30 days', interval '1 mon' / 7, interval '1 day' * 1.5, -interval '1 mon -1 day', justify_interval('1 mon -1 hour'), justify_hours('-50 hours'), interval 'infinity' * -1, make_interval(weeks => 1, secs => 1.5);
> ?column?:bool | ?column?:interval | ?column?:interval | ?column?:interval | justify_interval:interval | justify_hours:interval | ?column?:interval | make_interval:interval
> t | 4 days 06:51:25.6896 | 1 day 12:00:00 | -1 mons +1 day | 29 days 23:00:00 | -2 days -02:00:00 | -infinity | 7 days 00:00:01.5
SET intervalstyle = iso_8601;
> SET
SELECT '1 year -2 days 3:04:05.5'::interval, '0'::interval;
> interval:interval | interval:interval
> P1Y-2DT3H4M5.5S | PT0S
RESET intervalstyle;
> RESET

-- Arithmetic.
SELECT date '2024-01-31' + interval '1 month', date '2024-03-01' - 1, date '2024-03-01' - '2023-03-01', date '2024-01-01' + time '10:00', time '23:00' + interval '2 hours', timestamp '2024-03-01' - '2024-01-01 12:00';
> ?column?:timestamp | ?column?:date | ?column?:int4 | ?column?:timestamp | ?column?:time | ?column?:interval
> 2024-02-29 00:00:00 | 2024-02-29 | 366 | 2024-01-01 10:00:00 | 01:00:00 | 59 days 12:00:00
SELECT age(timestamp '2024-03-01', '1990-07-31 12:00'), age(timestamp '1990-07-31', '2024-03-01'), timestamp 'infinity' - interval '1 day', (date '2024-01-01', date '2024-02-01') OVERLAPS (date '2024-02-01', date '2024-03-01');
> age:interval | age:interval | ?column?:timestamp | overlaps:bool
> 33 years 7 mons 12:00:00 | -33 years -7 mons -1 days | infinity | f
SELECT timestamp '294276-12-31' + interval '1 day';
> ERROR 22008: timestamp out of range
SELECT make_date(2024, 2, 30);
> ERROR 22008: date field value out of range: 2024-02-30

-- Days follow the wall clock across a change of offset, and hours do not.
SET TIME ZONE 'America/New_York';
> SET
SELECT timestamptz '2024-03-09 12:00' + interval '1 day', timestamptz '2024-03-09 12:00' + interval '24 hours', timestamptz '2024-03-10 02:30', timestamptz '2024-11-03 01:30', timestamptz '1800-01-01 00:00+00', timestamptz '2500-07-01 00:00+00';
> ?column?:timestamptz | ?column?:timestamptz | timestamptz:timestamptz | timestamptz:timestamptz | timestamptz:timestamptz | timestamptz:timestamptz
> 2024-03-10 12:00:00-04 | 2024-03-10 13:00:00-04 | 2024-03-10 03:30:00-04 | 2024-11-03 01:30:00-05 | 1799-12-31 19:03:58-04:56:02 | 2500-06-30 20:00:00-04
SELECT timestamp '2024-07-01' AT TIME ZONE 'Asia/Tokyo', timestamptz '2024-07-01 00:00+00' AT TIME ZONE 'UTC+3', timestamptz '2024-07-01 00:00+00' AT TIME ZONE interval '2 hours', make_timestamptz(2024, 7, 1, 0, 0, 0, 'EST'), to_timestamp(1.5);
> timezone:timestamptz | timezone:timestamp | timezone:timestamp | make_timestamptz:timestamptz | to_timestamp:timestamptz
> 2024-06-30 11:00:00-04 | 2024-06-30 21:00:00 | 2024-07-01 02:00:00 | 2024-07-01 01:00:00-04 | 1969-12-31 19:00:01.5-05
SELECT now() AT TIME ZONE 'Nowhere';
> ERROR 22023: time zone "Nowhere" not recognized
SELECT generate_series(timestamptz '2024-11-02', '2024-11-04', '1 day');
> generate_series:timestamptz
> 2024-11-02 00:00:00-04
> 2024-11-03 00:00:00-04
> 2024-11-04 00:00:00-05

-- Fields.
SELECT f, extract(epoch FROM date_trunc(f, t)), date_part(f, t) FROM (VALUES (timestamptz '2001-02-03 04:05:06.789')) v (t),
  unnest('{milliseconds,second,minute,hour,day,week,month,quarter,year,decade,century,millennium}'::text[]) f;
> f:text | extract:numeric | date_part:float8
> milliseconds | 981191106.789000 | 6789
> second | 981191106.000000 | 6.789
> minute | 981191100.000000 | 5
> hour | 981190800.000000 | 4
> day | 981176400.000000 | 3
> week | 980744400.000000 | 5
> month | 981003600.000000 | 2
> quarter | 978325200.000000 | 1
> year | 978325200.000000 | 2001
> decade | 946702800.000000 | 200
> century | 978325200.000000 | 21
> millennium | 978325200.000000 | 3
SELECT extract(isodow FROM date '2024-01-07'), extract(doy FROM date '2024-12-31'), extract(year FROM date '0001-01-01 BC'), extract(epoch FROM interval '1 year 1 mon 1.5 s'), extract(year FROM timestamp 'infinity'), extract(day FROM timestamp 'infinity'), extract(timezone_hour FROM timestamptz '2024-01-01');
> extract:numeric | extract:numeric | extract:numeric | extract:numeric | extract:numeric | extract:numeric | extract:numeric
> 7 | 366 | -1 | 34149601.500000 | Infinity | NULL | -5
SELECT extract(hour FROM date '2024-01-01');
> ERROR 0A000: unit "hour" not supported for type date
SELECT date_trunc('fortnight', now());
> ERROR 22023: unit "fortnight" not recognized for type timestamp with time zone
SELECT date_bin('15 minutes', timestamp '2020-02-11 15:44:17', '2021-01-01');
> date_bin:timestamp
> 2020-02-11 15:30:00

-- Templates.
SELECT to_char(timestamptz '2024-03-01 15:04:05.678', 'Day, Month DDth YYYY HH12:MI:SS.MS p.m. TZ TZH:TZM'), to_char(date '2024-03-01', 'FMDay FMMM/FMDD "Q"Q "week" IW, mon RM Y,YYY BC'), to_char(interval '36 hours 5 min', 'HH24:MI');
> to_char:text | to_char:text | to_char:text
> Friday   , March     01st 2024 03:04:05.678 p.m. EST -05:00 | Friday 3/1 Q1 week 09, mar III  2,024 AD | 36:05
SELECT to_date('05 Dec 2000', 'DD Mon YYYY'), to_date('20240105', 'YYYYMMDD'), to_date('1/5/24', 'MM-DD-YY'), to_date('2024-060', 'YYYY-DDD'), to_date('2020 53 5', 'IYYY IW ID'), to_timestamp('2024-01-05T03:04:05.5 PM -02', 'YYYY-MM-DD"T"HH:MI:SS.MS AM TZH');
> to_date:date | to_date:date | to_date:date | to_date:date | to_date:date | to_timestamp:timestamptz
> 2000-12-05 | 2024-01-05 | 2024-01-05 | 2024-02-29 | 2021-01-01 | 2024-01-05 12:04:05.5-05
SELECT to_date('2024-02-30', 'YYYY-MM-DD');
> ERROR 22008: date/time field value out of range: "2024-02-30"
SELECT to_date('2024-xx', 'YYYY-MM');
> ERROR 22007: invalid value "xx" for "MM"

-- A zone given as an interval counts eastward, and one given as text westward.
SET TIME ZONE INTERVAL '-08:00' HOUR TO MINUTE;
> SET
SELECT current_setting('timezone'), timestamptz '2024-01-01 00:00+00';
> current_setting:text | timestamptz:timestamptz
> <-08>+08 | 2023-12-31 16:00:00-08
SET TIME ZONE '-08:00';
> SET
SELECT timestamptz '2024-01-01 00:00+00', date_add('2024-03-30 12:00+00', '1 day', 'Europe/Paris'), interval '1:30' minute to second;
> timestamptz:timestamptz | date_add:timestamptz | interval:interval
> 2024-01-01 08:00:00+08 | 2024-03-31 19:00:00+08 | 00:01:30
