"""Bytes become text in a known encoding, in a guessed one that is named, or not at all."""

import pytest

from dialsumm import UserError, read
from dialsumm.text import BLOCK, read_text

JAPANESE = "山本: 荷物はもう届きましたか。\n木村: いいえ、まだです。"
RUSSIAN = "Оля: Посылка уже пришла?\nИван: Нет, ещё жду."
GUESSED = [
    ("cp932", JAPANESE),
    ("euc_jis_2004", JAPANESE),
    ("cp949", "지수: 택배가 벌써 왔어요?\n민호: 아니요, 아직이에요."),
    ("gb18030", "小王: 快递到了吗？\n小李: 还没有，我再问问。"),
    ("cp950", "小王: 快遞到了嗎？\n小李: 還沒有～我再問問。"),
    ("cp1251", RUSSIAN),
    ("koi8-r", RUSSIAN),
    ("utf-16-le", RUSSIAN),
    ("cp874", "สมชาย: ของมาถึงหรือยัง\nมาลี: ยังไม่มาเลย"),
    ("cp1253", "Νίκος: Ήρθε το δέμα;\nΜαρία: Όχι ακόμα, περιμένω."),
    ("cp1254", "Ayşe: Kargonuz ulaştı mı?\nCan: Hayır, dışarıda bekliyorum."),
    ("cp1255", "דנה: החבילה כבר הגיעה?\nיוסי: עוד לא, אני מחכה."),
    ("cp1256", "ليلى: هل وصل الطرد؟\nعمر: لا، ما زلت أنتظر."),
    ("cp1252", "Léa: Le colis est arrivé ?\nTom: It’s late."),
]


def saved(folder, content):
    (folder / "a.txt").write_bytes(content)
    return folder / "a.txt"


@pytest.mark.parametrize(("encoding", "text"), GUESSED, ids=[name for name, _ in GUESSED])
def test_a_guess_is_right_and_named(tmp_path, caplog, encoding, text):
    path = saved(tmp_path, text.encode(encoding))
    assert str(read(path)[0]) == text
    [warning] = caplog.messages
    assert f"{path} is in {encoding}" in warning and text[:3] in warning
    assert str(read(path, encoding=encoding)[0]) == text and len(caplog.messages) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_no_guess_wherever_the_sample_ends(tmp_path, caplog, encoding):
    for start in ("", "a", "aa", "aaa"):
        text = start + "😀" * (BLOCK // 2 + 9)
        assert read_text(saved(tmp_path, text.encode(encoding))) == text
    assert not caplog.messages


@pytest.mark.parametrize("name", ["Ida", "Léa"])
def test_stray_nuls_and_colour_codes_are_still_text(tmp_path, name):
    path = saved(tmp_path, f"\x1b[1m{name}\x1b[0m: a\0\nTom: b\n\0\0\0\0".encode())
    assert str(read(path)[0]) == f"{name}: a\nTom: b"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Оля: Да", "cp866"),
        ("Ann: déjà vu", "cp1252"),  # or "dйjа vu", in cp1251
        ("用户: Where is the parcel that I ordered?\nTom: It is on the way to you.", "gb18030"),
    ],
)
def test_a_doubtful_file_is_refused_and_the_advice_reads_it(tmp_path, text, encoding):
    path = saved(tmp_path, text.encode(encoding))
    with pytest.raises(UserError, match=r"Cannot tell the encoding .*UTF-8.*--encoding"):
        read(path)
    assert str(read(path, encoding=encoding)[0]) == text
    assert str(read(saved(tmp_path, text.encode()))[0]) == text


def test_a_late_byte_of_another_encoding_is_refused(tmp_path):
    path = saved(tmp_path, "Léa: oui\n".encode() * BLOCK + "Léa: non".encode("cp1252"))
    with pytest.raises(UserError, match="not all in utf-8"):
        read(path)


def test_no_option_is_advised_where_there_is_none(tmp_path):
    with pytest.raises(UserError, match=r"not text\. Save it as UTF-8\.$"):
        read_text(saved(tmp_path, bytes(range(256))))
