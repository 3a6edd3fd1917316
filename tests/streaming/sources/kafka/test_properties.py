"""Client properties, as Java and librdkafka write them."""

import pytest

from modewatch.streaming.sources.kafka.config import Cluster

JAAS = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "


@pytest.mark.parametrize(
    ("lines", "password"),
    [
        (JAAS + "username=centre password=se-cret_1;", "se-cret_1"),
        (JAAS + r'username\="centre" password\="a\:b\=c\#";', "a:b=c#"),
        (JAAS + r'username="centre" password="gr\u00FCn\uD83D\uDEA6";', "grün🚦"),
        (JAAS + r'username="centre" password="a\\"b\\\\c; d";', 'a"b\\c; d'),
        ("# not continued \\\n" + JAAS + "\\\n  username='centre' \\\n  password='x';", "x"),
        ("sasl.username centre\n" + r"sasl.password=a\tb", r"a\tb"),
    ],
)
def test_a_password_is_read_as_its_own_client_reads_it(lines, password, tmp_path):
    file = tmp_path / "client.properties"
    file.write_text(f"security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n{lines}\n", "utf-8")
    security = Cluster.configured("127.0.0.1:9092", config=file).security
    assert (security["sasl_plain_username"], security["sasl_plain_password"]) == (
        "centre",
        password,
    )
