-- Digits are not taken for a part of a date that they cannot be.
SET timezone = 'UTC';
> SET
SELECT timestamp '2024-03 10 am';
> ERROR 22007: invalid input syntax for type timestamp: "2024-03 10 am"
SELECT timestamp '2024-03 T10';
> ERROR 22007: invalid input syntax for type timestamp: "2024-03 T10"
SELECT timestamp 'Mar 5 T10 2024';
> ERROR 22007: invalid input syntax for type timestamp: "Mar 5 T10 2024"
SELECT timestamptz '2024-07-05-10:30';
> ERROR 22007: invalid input syntax for type timestamp with time zone: "2024-07-05-10:30"
SELECT timestamp '2024-07-05 10:30 am pm';
> ERROR 22007: invalid input syntax for type timestamp: "2024-07-05 10:30 am pm"
SELECT date '2024-07-05 BC AD';
> ERROR 22007: invalid input syntax for type date: "2024-07-05 BC AD"
SELECT timestamp 'Mar 5 103015';
> ERROR 22007: invalid input syntax for type timestamp: "Mar 5 103015"
SELECT timestamp 'Mar 5 103015.5 2024', date '240305 BC', date '240305', time '2024.065';
> timestamp:timestamp | date:date | date:date | time:time
> 2024-03-05 10:30:15.5 | 0024-03-05 BC | 2024-03-05 | 20:24:00.065
SELECT timestamptz '2024-07-05 -02', timestamptz '2024/07/05-02', date 'Jan-08-1999', date '1999-008';
> timestamptz:timestamptz | timestamptz:timestamptz | date:date | date:date
> 2024-07-05 02:00:00+00 | 2024-07-05 02:00:00+00 | 1999-01-08 | 1999-01-08
-- A number without a unit counts days before hours, and the last field at the end.
SELECT interval '1 2 hours', interval '1 2:03', interval '1 hour 30', interval '1 2' DAY TO HOUR;
> interval:interval | interval:interval | interval:interval | interval:interval
> 1 day 02:00:00 | 1 day 02:03:00 | 01:00:30 | 1 day 02:00:00
SELECT interval '2 1 year';
> ERROR 22007: invalid input syntax for type interval: "2 1 year"
SELECT make_interval(secs => 'infinity');
> ERROR 22008: interval out of range
-- A fixed zone's abbreviation is the part of its name before the offset.
SET TIME ZONE -3.5;
> SET
SELECT to_char(timestamptz '2020-01-01Z', 'TZ OF'), current_setting('timezone');
> to_char:text | current_setting:text
> -03:30 -03:30 | <-03:30>+03:30
SET TIME ZONE 'abc+3';
> SET
SELECT to_char(timestamptz '2020-01-01Z', 'TZ OF'), current_setting('timezone'), timestamptz '2020-01-01 10:00 ABC';
> to_char:text | current_setting:text | timestamptz:timestamptz
> ABC -03 | ABC+3 | 2020-01-01 10:00:00-03
SET TIME ZONE 'UTC+3';
> SET
SELECT timestamptz '2020-01-01 10:00 UTC', timestamptz '2020-01-01 10:00 Z', timetz '10:00 UTC+2';
> timestamptz:timestamptz | timestamptz:timestamptz | timetz:timetz
> 2020-01-01 10:00:00-03 | 2020-01-01 07:00:00-03 | 10:00:00-02
