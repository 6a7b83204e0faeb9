-- What a session prints reads back as the same instant, also where its zone's abbreviation means
-- something else elsewhere.
CREATE FUNCTION drift(zone text, t timestamptz) RETURNS interval LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('timezone', zone, true);
    RETURN to_char(t, 'YYYY-MM-DD HH24:MI TZ')::timestamptz - t;
END $$;
> CREATE FUNCTION
SELECT zone, drift(zone, '2024-07-15 12:00Z') AS summer, drift(zone, '1985-01-15 12:00Z') AS long_ago
FROM unnest(ARRAY['Africa/Maputo', 'America/Chicago', 'America/Havana', 'Asia/Jakarta', 'Asia/Kolkata', 'Asia/Manila',
    'Asia/Shanghai', 'Europe/Dublin', 'Europe/Lisbon', 'Europe/Moscow']) AS zone;
> zone:text | summer:interval | long_ago:interval
> Africa/Maputo | 00:00:00 | 00:00:00
> America/Chicago | 00:00:00 | 00:00:00
> America/Havana | 00:00:00 | 00:00:00
> Asia/Jakarta | 00:00:00 | 00:00:00
> Asia/Kolkata | 00:00:00 | 00:00:00
> Asia/Manila | 00:00:00 | 00:00:00
> Asia/Shanghai | 00:00:00 | 00:00:00
> Europe/Dublin | 00:00:00 | 00:00:00
> Europe/Lisbon | 00:00:00 | 00:00:00
> Europe/Moscow | 00:00:00 | 00:00:00
SET timezone = 'Asia/Shanghai';
> SET
SELECT timestamp '2024-01-01 08:00' AT TIME ZONE 'CST' AS a, to_timestamp('2024-01-01 08 CST', 'YYYY-MM-DD HH24 TZ') AS b;
> a:timestamptz | b:timestamptz
> 2024-01-01 08:00:00+08 | 2024-01-01 08:00:00+08
SELECT utc_offset, is_dst FROM pg_timezone_abbrevs WHERE abbrev = 'CST';
> utc_offset:interval | is_dst:bool
> 08:00:00 | f
SET timezone = 'UTC';
> SET
SELECT timestamptz '2024-01-01 08:00 CST';
> timestamptz:timestamptz
> 2024-01-01 14:00:00+00

-- Some abbreviations have changed their offset.
SELECT timestamptz '2010-01-01 12:00 MSK' AS a, timestamptz '2012-01-01 12:00 MSK' AS b, timestamptz '2020-01-01 12:00 MSK' AS c;
> a:timestamptz | b:timestamptz | c:timestamptz
> 2010-01-01 09:00:00+00 | 2012-01-01 08:00:00+00 | 2020-01-01 09:00:00+00
SELECT timestamptz '2012-01-01 12:00Z' AT TIME ZONE 'MSK' AS a, timestamptz '1970-01-01 12:00 SGT' AS b;
> a:timestamp | b:timestamptz
> 2012-01-01 16:00:00 | 1970-01-01 04:30:00+00
SELECT timestamptz '2001-12-27 04:05 MET DST' AS a, timestamptz '2024-03-10 02:30 (UTC)' AS b;
> a:timestamptz | b:timestamptz
> 2001-12-27 02:05:00+00 | 2024-03-10 02:30:00+00
SELECT timetz '15:36 America/New_York';
> ERROR 22007: invalid input syntax for type time with time zone: "15:36 America/New_York"

-- A number with a sign lies east of UTC here, and west in AT TIME ZONE.
SELECT make_timestamptz(2024, 1, 1, 12, 0, 0, '+2') AS a, timestamp '2024-01-01 12:00' AT TIME ZONE '+2' AS b;
> a:timestamptz | b:timestamptz
> 2024-01-01 10:00:00+00 | 2024-01-01 14:00:00+00
SELECT make_timestamptz(2024, 1, 1, 12, 0, 0, '+16');
> ERROR 22023: numeric time zone "+16" out of range

-- Other spellings of a date.
SELECT date '2024.070' AS a, date 'J2460380' AS b, timestamptz 'J2460380.75+02' AS c;
> a:date | b:date | c:timestamptz
> 2024-03-10 | 2024-03-10 | 2024-03-10 16:00:00+00
SELECT timestamptz '-infinity 01:00';
> ERROR 22007: invalid input syntax for type timestamp with time zone: "-infinity 01:00"
SELECT timestamptz 'epoch 01:00';
> ERROR 22007: invalid input syntax for type timestamp with time zone: "epoch 01:00"

-- Templates.
SELECT to_date('5-02-03', 'Y-MM-DD') AS a, to_date('995-02-03', 'YYY-MM-DD') AS b, to_date('21 24', 'CC YY') AS c, to_date('-44-03-15', 'YYYY-MM-DD') AS d;
> a:date | b:date | c:date | d:date
> 2005-02-03 | 1995-02-03 | 2024-01-01 | 0044-03-15 BC
SELECT to_date('2024   MAR', 'YYYY/MON') AS a, to_date('2024 10', 'YYYY WW') AS b, to_date('2,024 070', 'Y,YYY DDD') AS c, to_date('2024-070', 'IYYY-IDDD') AS d;
> a:date | b:date | c:date | d:date
> 2024-03-01 | 2024-03-04 | 2024-03-10 | 2024-03-10
SELECT to_timestamp('2024 -10', 'YYYY TZH') AS a, to_timestamp('2024 -10', 'YYYY  TZH') AS b, to_timestamp('2024 1.2345', 'YYYY SS.FF3') AS c;
> a:timestamptz | b:timestamptz | c:timestamptz
> 2024-01-01 10:00:00+00 | 2023-12-31 14:00:00+00 | 2024-01-01 00:00:01.235+00
SELECT to_date('2024//MAR', 'YYYY/MON');
> ERROR 22007: invalid value "/MAR" for "MON"
SELECT to_date('2024 3 4', 'YYYY MM MM');
> ERROR 22007: conflicting values for "MM" field in formatting string
SELECT to_date('2024 10 3', 'IYYY IW DD');
> ERROR 22007: invalid combination of date conventions
SELECT to_date('202', 'YYYYMM');
> ERROR 22007: source string too short for "YYYY" formatting field
SELECT to_timestamp('2024 15 PM', 'YYYY HH12 PM');
> ERROR 22007: hour "15" is invalid for the 12-hour clock
