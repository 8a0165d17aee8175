import pytest

from kinwise.errors import InvalidInput
from kinwise.ingest.schema.ddl import schema_from_ddl

POSTGRES = r"""
\restrict abc
SET standard_conforming_strings = on;
CREATE TYPE public.tier AS ENUM ('1', '2');
CREATE FUNCTION public.f() RETURNS void AS $_$ BEGIN CREATE TABLE no (it's; END $_$ LANGUAGE plpgsql;
CREATE TABLE public.customer (
    id integer DEFAULT nextval('public.s'::regclass) NOT NULL,
    zip character varying(10) COLLATE pg_catalog."C" DEFAULT 'a\'::character varying,
    tier public.tier, joined timestamp(3) with time zone, spent numeric(10,2),
    key text, tags text[] DEFAULT ARRAY['a'::text, 'b'::text], span interval day to second, bits bit varying(3),
    CONSTRAINT c CHECK ((spent > (0)::numeric))
);
CREATE TABLE public."Order" (customer_id bigint, n integer) PARTITION BY RANGE (n);
CREATE TABLE public.order_1 (customer_id bigint, n integer);
ALTER TABLE ONLY public."Order" ATTACH PARTITION public.order_1 FOR VALUES FROM (0) TO (9);
ALTER TABLE public.customer ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME public.s START WITH 1);
CREATE TABLE public.line (customer_id bigint, n integer);
COPY public.customer (id, zip) FROM stdin;
1	it's; CREATE TABLE no (
\.
ALTER TABLE ONLY public.customer ADD CONSTRAINT p PRIMARY KEY (id) INCLUDE (zip);
ALTER TABLE ONLY public."Order" ADD CONSTRAINT q PRIMARY KEY (customer_id, n);
ALTER TABLE public."Order" ADD CONSTRAINT r FOREIGN KEY (customer_id) REFERENCES public.customer(id) NOT VALID;
ALTER TABLE ONLY public.line
    ADD CONSTRAINT s FOREIGN KEY (customer_id, n) REFERENCES public."Order"(customer_id, n) DEFERRABLE;
"""
MYSQL = r"""
/*!40101 SET NAMES utf8 */;
DROP TABLE IF EXISTS `customer`;
CREATE TABLE `customer` (
  `id` int(10) unsigned zerofill NOT NULL AUTO_INCREMENT COMMENT 'it\'s; here',
  `zip` varchar(10) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT NULL, # it's a code
  `tier` enum('1','2') DEFAULT '1', `active` tinyint(1), `ways` set('a','b'), `flag` bit(1) DEFAULT b'0',
  `joined` timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  `spent` double(10,2), `twice` int GENERATED ALWAYS AS ((`id` * 2)) VIRTUAL,
  PRIMARY KEY (`id`) USING BTREE, UNIQUE KEY `u` (`zip`), KEY `k` (`zip`(3)), FULLTEXT KEY `f` (`zip`)
) ENGINE=InnoDB AUTO_INCREMENT=5 DEFAULT CHARSET=utf8mb4;
INSERT INTO `customer` VALUES (1,'it\'s; CREATE TABLE no (');
CREATE TABLE `Order` (`customer_id` int, `n` int, PRIMARY KEY (`customer_id`,`n`),
  CONSTRAINT `r` FOREIGN KEY (`customer_id`) REFERENCES `customer` (`id`) ON DELETE CASCADE) ENGINE=InnoDB;
DELIMITER ;;
CREATE PROCEDURE p() BEGIN SELECT 1; CREATE TEMPORARY TABLE no (x int); END ;;
DELIMITER ;
CREATE TABLE line (customer_id int, n int, INDEX (n));
ALTER TABLE line ADD KEY k (n), ADD FOREIGN KEY fk (customer_id, n) REFERENCES `Order` (customer_id, n);
"""
SQLITE = """
CREATE TABLE IF NOT EXISTS [customer]([id] INTEGER PRIMARY KEY ON CONFLICT FAIL AUTOINCREMENT, zip NVARCHAR(10),
  tier CHAR(1), joined DATETIME DEFAULT (datetime('now')), spent REAL, anything, big UNSIGNED BIG INT, desc NOT NULL);
CREATE TABLE sqlite_sequence(name,seq);
CREATE TABLE 'Order' (customer_id REFERENCES Customer, n, CONSTRAINT [p k] PRIMARY KEY (customer_id, n DESC))
  WITHOUT ROWID;
CREATE TRIGGER t AFTER INSERT ON customer BEGIN DELETE FROM line; END;
CREATE TABLE line (customer_id, n, FOREIGN KEY ([customer_id], [N]) REFERENCES [order] ([customer_id], [n]))
"""


@pytest.mark.parametrize("text", [POSTGRES, MYSQL, SQLITE], ids=["postgres", "mysql", "sqlite"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_dialect_gives_the_same_schema(text, line_end):
    schema, _ = schema_from_ddl(text.replace("\n", line_end), {})

    keys = {name: table.primary_key for name, table in schema.tables.items()}
    assert keys == {"customer": ["id"], "Order": ["customer_id", "n"], "line": None}
    assert [link.model_dump() for link in schema.foreign_keys] == [
        {"table": "Order", "columns": ["customer_id"], "references": "customer"},
        {"table": "line", "columns": ["customer_id", "n"], "references": "Order"},
    ]
    kinds = {name: column.kind for name, column in schema.tables["customer"].columns.items() if column.kind}
    assert kinds == {"zip": "nominal", "tier": "nominal", "joined": "datetime", "spent": "numeric"}
    assert "time_column" not in schema.tables["customer"].model_fields_set


def test_names_follow_the_files_and_what_has_none_is_left_out():
    schema, notices = schema_from_ddl(POSTGRES, {"CUSTOMER": ["ID", "Zip"], "public.order": ["Customer_Id"]})

    assert {name: table.primary_key for name, table in schema.tables.items()} == {
        "CUSTOMER": ["ID"],
        "public.order": None,
    }
    assert [link.model_dump() for link in schema.foreign_keys] == [
        {"table": "public.order", "columns": ["Customer_Id"], "references": "CUSTOMER"}
    ]
    assert [notice.code for notice in notices] == ["ddl_table_left_out", *["ddl_column_left_out"] * 2]
    assert "['line']" in notices[0].detail


@pytest.mark.parametrize("word", ["event", "storage", "virtual", "key", "index", "order", "date", "values", "été"])
def test_a_name_may_be_a_keyword_elsewhere(word):
    text = f"""CREATE TABLE {word} (a int, {word} varchar(9), PRIMARY KEY (a, {word}));
        CREATE TABLE child (b int REFERENCES {word} ({word}) ON DELETE CASCADE)"""

    schema, _ = schema_from_ddl(text, {})

    assert schema.tables[word].primary_key == ["a", word]
    assert [(link.references, link.referenced_columns) for link in schema.foreign_keys] == [(word, [word])]


@pytest.mark.parametrize(
    "column",
    [
        "b int GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME s START WITH 1)",
        "b int CHECK (b > 0) NO INHERIT",
        "b text COMPRESSION lz4",
        "b int REFERENCES t (a) ON DELETE SET NULL (b)",
        "b NATIVE CHARACTER(70)",
        "b int AS (a) PERSISTENT",
    ],
)
def test_a_column_that_sqlglot_refuses_is_read(column):
    schema, notices = schema_from_ddl(f"CREATE TABLE t (a int PRIMARY KEY, {column})", {"t": ["a", "b"]})

    assert (schema.tables["t"].primary_key, notices) == (["a"], [])


def test_with_no_foreign_key_they_are_left_to_inference():
    assert schema_from_ddl("create table a (id int primary key)", {})[0].foreign_keys is None


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("CREATE TABLE a (x int);\n-- two\nCREATE TABLE b (\nx int,\ny int z int);", 5),
        ("CREATE TABLE a (x int);\nCREATE TABLE b (x int;", 2),
        ("CREATE TABLE a (x int)\nCREATE TABLE b (x int);", 2),
        ("CREATE TABLE a (x int);\nALTER TABLE a ADD FOREIGN KEY (x) REFERENCES;", 2),
        ("CREATE TABLE a (x int);\nALTER TABLE a RENAME TO b;", 2),
        ("CREATE TABLE a (x int, PRIMARY KEY (y));", 1),
        ("\nCREATE TABLE a (x text DEFAULT 'open);", 2),
        ("CREATE TABLE s.a (x int);\nCREATE TABLE t.a (x int);", 2),
        ("SELECT 1;", None),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(text, line):
    with pytest.raises(InvalidInput) as raised:
        schema_from_ddl(text, {"a": ["x"]})

    assert (raised.value.code, raised.value.fields.get("line")) == ("invalid_ddl", line)
