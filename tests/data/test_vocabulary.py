"""Each word and pattern by which a cell or a column's name is recognised, and near misses."""

import numpy as np
import pytest

from densify._data import cells, dates
from densify._data.schema import checks, is_identifier
from densify._data.spelling import DATE, MISSING, NUMBER, NUMBER_LIKE, NUMBER_LIST, without_item
from densify._data.subjects import may_name_subjects
from tests.data.tables import said, table_with


def misjudged(test, taken, others, separator=None):
    """Those of the `taken` that fail the test, and those of the `others` that pass it."""
    return [
        text
        for texts, expected in ((taken, True), (others, False))
        for text in texts.split(separator)
        if bool(test(text)) != expected
    ]


def kind_of(texts, name="x"):
    return cells.kind_of(table_with({name: texts}), 0)


def test_missing_values():
    assert not misjudged(MISSING.__contains__, ",NA,na,N/A,n/a,NaN,NULL,Null,?", "none,-,0", ",")


def test_currencies_and_units():
    def amount(text):
        table = table_with({"x": [text]})
        return cells.numbers(table, 0)[0], cells.unit_of(table, 0)

    signs = "$ € £ ¥ ₹ ₩ ₽ ₺ ₪ US$ R$ USD EUR GBP CHF JPY CNY INR CAD AUD SEK NOK DKK kr kr. Rs Rs."
    assert not misjudged(lambda sign: amount(f"{sign} 2.5") == (2.5, sign), signs, "")
    units = "%,‰,°,°C,€,km/h,m²,m³,N·m,m2,m3,s^-1,in.,sq ft,cu. in,fl oz,per day"
    for unit in units.split(","):
        assert amount(f"2.5 {unit}") == (2.5, unit)
    for separator in "'’\u00a0\u2009\u202f":
        assert amount(f"1{separator}500") == (1500, "")
    assert [amount(text)[0] for text in ("$−2", "+$2", "$.5", "2e3 kg")] == [-2, 2, 0.5, 2000]


def test_what_looks_like_a_number():
    marked = "(5) <5 >5 ≤5 ≥5 ~5 '5 –5 −5 +5 5- 5* 5† 5±1 5+/-1 1.5D3 -inf Infinity $-5"
    assert not misjudged(NUMBER_LIKE.fullmatch, marked, "1st 2nd 3rd 4th A5 5-6 info")
    assert not misjudged(NUMBER.fullmatch, "5 +5 -5 −5 1,5 1.5 .5 ,5 1e5 1E-5", "5% e5 -")
    assert not misjudged(NUMBER_LIST.fullmatch, "[1,2];[ -1.5e+3 , -2E-1 ]", "[1];[a, 2];1,2", ";")
    assert not misjudged(lambda name: without_item(name) == "v", "v v[0] v[12]", "v[a] v[0]x")


def test_what_looks_like_a_date():
    days = (
        "2024-3-9;2024/03/09;2024.03.09;9-3-24;9/3/2024;9. 3. 2024;9 Mar;9th March, 2024;09MAR24;"
        "1st Mar;2nd Mar;3rd Mar;Mar 9;Mar. 9, 24;9. März 2024;9 de marzo de 1999;2024年3月9日;"
        "19991231;20240110;202403091230;20240309123059;Sat, 9 Mar 2024;2024-03-09T08:15;"
        "09/Mar/2024:08:15:00;Mar-2024;03/2024;12.2024;Q1 2024;Q4-2024;2024-10;2024M03;2024Q4;"
        "2024-W09;2024 Mar"
    )
    others = "2024;2024-03/09;20241309;20240332;18990309;13/2024;Q5 2024;2024-W60;Mar;08:15"
    assert not misjudged(DATE.fullmatch, days, others, ";")


def test_every_month_and_weekday_is_read():
    for day in np.arange("2024-01-29", "2025-01-01", 29, "M8[D]"):
        text = day.item().strftime("%A, %d %B %Y")
        assert DATE.fullmatch(day.item().strftime("%b %d"))
        assert dates.measured(text, "date", None) == day.astype(int)
    ordinals = [f"Jan {day}, 1970" for day in ("1st", "2nd", "3rd", "4th")]
    assert [dates.measured(text, "date", None) for text in ordinals] == [0, 1, 2, 3]
    zoned = [f"1 Jan 1970 12:00 {zone}" for zone in ("Z", "UTC", "GMT", "GMT+06")]
    assert [dates.measured(text, "date", None) for text in zoned] == [0.5, 0.5, 0.5, 0.25]


def test_names_that_make_dates_of_a_few_short_triples():
    names = "Date Datum birthday time when week month born fecha created_at paid_on"
    triples = ["10-10-10", "12-12-12"] * 3
    assert not misjudged(lambda name: kind_of(triples, name) == "dates", names, "npk _atom lemon")


def test_open_ended_bands():
    bands = (
        "5+,5 +,5more,5 or more,5_and_over,5 & up,5-plus,5 and above,5 or older,1 or less,"
        "1 or fewer,under 1,below-1,more than 5,more,<1,>5,≤1,≥5,>= 5"
    )
    for closed in ("2-3", "2–3", "2 to 3"):
        assert kind_of(["0", "1", "4", closed, "5+"] * 2) == "categories"
    test = lambda band: kind_of(["2", "3", "4", band] * 2) == "categories"  # noqa: E731
    assert not misjudged(test, bands, "5 or so,~5,many", ",")


def test_magnitudes_are_units_and_other_letters_are_codes():
    assert not misjudged(lambda cell: kind_of(["1K", cell]) == "numbers", "2M 2G 2T 2B", "2A 2C")


def test_names_of_counts():
    assert not misjudged(cells.may_name_counts, "n count Counts freq frequency row.count", "nn")


def test_names_of_subjects():
    names = (
        "patient subject participant person respondent customer client user speaker student "
        "household animal Patient_No userid user-nr user.number user_code username site.id "
        "SiteID siteId index rownames __index_level_0__"
    )
    assert not misjudged(may_name_subjects, names, "paid users user_age indexed")
    assert may_name_subjects("Unnamed: 0.1") and may_name_subjects("")


def test_names_of_identifiers():
    def test(name):
        return is_identifier(table_with({name: list(range(30))}), 0)

    names = (
        "uid uuid GUID id_shop userid custid customerid clientid orderid patientid subjectid "
        "sessionid accountid itemid rowid recordid a_no a_no. a_nr a_num a_number a_key a# key "
        "serial ssn"
    )
    assert not misjudged(test, names, "fluid number monkey serials")
    assert not is_identifier(table_with({"mach_number": [*range(30), 0.5]}), 0)


def test_names_of_codes():
    def test(name):
        table = table_with({name: [0, 25, 73]})
        return said(checks.warn_of_coded_categories, table, 0, np.array([0.0, 25, 73]))

    names = (
        "zip zcta postcode post_code postal PLZ fips icd icd10 naics sku code cd home_zip zip_5 "
        "zipcode areacode postalcode barcode mypostcode"
    )
    assert not misjudged(test, names, "unzip decode cdf")


def test_codes_for_missing_values():
    def test(code):
        return said(checks.warn_of_missing_value_codes, "x", np.array([1, 2, 3, float(code)]))

    codes = "99 -99 997 998 99.9 -999.25 888 777 32767 -32768 65535 1e30 -1111"
    assert not misjudged(test, codes, "98 88 77 996 1111 -111 1000")


def test_placeholder_dates():
    def test(day):
        days = np.array([day, "2024-01-01", "2024-01-02", "2024-01-03"], "M8[D]").astype(float)
        return said(checks.warn_of_placeholder_dates, "t", dates.Times(days))

    placeholders = (
        "9999-09-09 2999-12-31 4999-12-31 2099-12-31 0001-01-01 1753-01-01 1899-12-30 1899-12-31 "
        "1900-01-01 1970-01-01"
    )
    assert not misjudged(test, placeholders, "1970-01-02 1980-01-01 2098-12-31")


@pytest.mark.parametrize(
    ("rows", "names", "others"),
    [
        (
            "{0};a;{0};b;c",
            "Subtotal,subtotals,Sub-Total,Sub total,GRAND TOTAL:,Sous-total,Total général,"
            "Zwischensumme,Gesamtsumme,Gesamtergebnis,Subtotale,Subtotaal,小計,小计",
            "Total,Mean",
        ),
        (
            "a;{0};b;c;d",
            "Total,totals,SUM,Summe,Gesamt,Insgesamt,Totale,Totaal,Totalt,Suma,Somme,Summa,Razem,"
            "Yhteensä,Toplam,Итого,Всего,合計,合计,总计,총계,합계",
            "Mean,Totally",
        ),
        ("a;b;{0};c;d", "Mean,average:", "Meaning"),
    ],
    ids=["anywhere", "once", "once near the end"],
)
def test_names_of_totals(rows, names, others):
    def test(name):
        return said(checks.warn_of_totals, table_with({"shop": rows.format(name).split(";")}), [])

    assert not misjudged(test, names, others, ",")
