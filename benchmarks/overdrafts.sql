-- Each account at each of the `cutoffs`: what an analyst would compute from its past, and the `label`.
CREATE TABLE examples AS
WITH moments AS (
    SELECT a.*, cutoff FROM account a JOIN cutoffs ON a.date < cutoff
), labels AS (
    SELECT account_id, cutoff, (min(balance) < 0)::INTEGER AS label
    FROM moments JOIN trans t USING (account_id)
    WHERE t.date >= cutoff AND t.date < cutoff + 90
    GROUP BY ALL
), past AS (
    SELECT account_id, cutoff, cutoff - t.date AS age, trans_id, amount, balance, operation, k_symbol,
        type = 'PRIJEM' AS incoming, if(incoming, amount, -amount) AS flow
    FROM moments JOIN trans t USING (account_id)
    WHERE t.date < cutoff
), windows AS (
    SELECT account_id, cutoff, days,
        count(*) AS transactions,
        min(balance) AS lowest, avg(balance) AS usual, max(balance) AS highest, stddev_pop(balance) AS spread,
        usual / nullif(spread, 0) AS cushion,
        avg((balance < 0)::INTEGER) AS overdrawn, avg((balance < 5000)::INTEGER) AS low,
        regr_slope(balance, -age) AS trend,
        sum(flow) AS net,
        sum(amount) FILTER (incoming) AS income, sum(amount) FILTER (NOT incoming) AS spending,
        spending / nullif(income, 0) AS spent_share,
        max(amount) FILTER (incoming) AS largest_in, max(amount) FILTER (NOT incoming) AS largest_out,
        largest_out / nullif(usual, 0) AS largest_share,
        sum(amount) FILTER (operation = 'VYBER') AS cash_out, sum(amount) FILTER (operation = 'VKLAD') AS cash_in,
        sum(amount) FILTER (operation = 'PREVOD Z UCTU') AS transfers_in,
        sum(amount) FILTER (operation = 'PREVOD NA UCET') AS transfers_out,
        count(*) FILTER (operation = 'VYBER KARTOU') AS card_uses,
        count(*) FILTER (k_symbol = 'SANKC. UROK') AS penalties,
        sum(amount) FILTER (k_symbol = 'SIPO') AS household, sum(amount) FILTER (k_symbol = 'UVER') AS repayments,
        sum(amount) FILTER (k_symbol = 'POJISTNE') AS insurance, sum(amount) FILTER (k_symbol = 'DUCHOD') AS pension,
        sum(amount) FILTER (k_symbol = 'UROK') AS interest
    FROM past JOIN (VALUES (30), (90), (365), (9999)) spans(days) ON age <= days
    GROUP BY account_id, cutoff, days
), latest AS (
    SELECT account_id, cutoff, arg_max(balance, (-age, trans_id)) AS last_balance, min(age) AS idle_days,
        min(age) FILTER (balance < 0) AS days_since_overdrawn, min(age) FILTER (incoming AND amount > 1000) AS unpaid_days
    FROM past GROUP BY ALL
), loans AS (
    SELECT account_id, cutoff, max(amount) AS loan, max(payments) AS instalment,
        max(duration * 30 - (cutoff - l.date)) AS loan_days_left
    FROM moments JOIN loan l USING (account_id) WHERE l.date < cutoff GROUP BY ALL
), people AS (
    SELECT account_id, cutoff, count(DISTINCT client_id) AS holders, count(*) FILTER (issued < cutoff) AS cards,
        max(cutoff - birth_date) FILTER (disp.type = 'OWNER') AS owner_age,
        max((gender = 'F')::INTEGER) FILTER (disp.type = 'OWNER') AS owner_female
    FROM moments JOIN disp USING (account_id) JOIN client USING (client_id) LEFT JOIN card USING (disp_id)
    GROUP BY ALL
)
SELECT account_id, cutoff, cutoff - m.date AS account_age, quarter(cutoff) AS quarter,
    (frequency = 'POPLATEK MESICNE')::INTEGER AS monthly, (frequency = 'POPLATEK TYDNE')::INTEGER AS weekly,
    a4 AS inhabitants, a11 AS salary, a13 AS unemployment,
    COLUMNS(latest.* EXCLUDE (account_id, cutoff)), COLUMNS(loans.* EXCLUDE (account_id, cutoff)),
    COLUMNS(people.* EXCLUDE (account_id, cutoff)),
    COLUMNS(month.* EXCLUDE (account_id, cutoff, days)) AS '\0_30',
    COLUMNS(season.* EXCLUDE (account_id, cutoff, days)) AS '\0_90',
    COLUMNS(year.* EXCLUDE (account_id, cutoff, days)) AS '\0_365',
    COLUMNS(ever.* EXCLUDE (account_id, cutoff, days)) AS '\0_ever',
    label
FROM moments m JOIN labels USING (account_id, cutoff) JOIN district USING (district_id)
LEFT JOIN latest USING (account_id, cutoff)
LEFT JOIN loans USING (account_id, cutoff)
LEFT JOIN people USING (account_id, cutoff)
LEFT JOIN (FROM windows WHERE days = 30) month USING (account_id, cutoff)
LEFT JOIN (FROM windows WHERE days = 90) season USING (account_id, cutoff)
LEFT JOIN (FROM windows WHERE days = 365) year USING (account_id, cutoff)
LEFT JOIN (FROM windows WHERE days = 9999) ever USING (account_id, cutoff)
ORDER BY account_id, cutoff
