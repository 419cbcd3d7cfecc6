//! Office documents and PDF. LibreOffice opens what we write, and we read what it writes.

use crate::support::{site::*, *};

const MARKDOWN: &str =
    "# Grüße\n\nSome **bold** & <plain> text.\n\n- First\n- Second\n\n| Name | Count |\n| --- | --- |\n| Bees | 3 |\n";

fn tool(verb: &str, path: &str, mut arguments: Value) -> Reply {
    let family = if path.ends_with("pdf") {
        "pdf"
    } else if path.contains(".od") {
        "libre"
    } else {
        "office"
    };
    arguments["path"] = path.into();
    call(&format!("{family}_{verb}"), arguments)
}

/// Has pairls write both formats, LibreOffice turn each into `target` and into the other, and pairls read those.
fn there_and_back(formats: [&str; 2], content: &Value, target: &str) -> (Home, Vec<String>) {
    let (home, names) = (Home::new([]), formats.map(|format| format!("{format}.{format}")));
    assert_each_has(&home.turn(names.iter().map(|name| tool("write", name, content.clone()))), &["Wrote"; 2]);
    let convert = |to: &str, names: &[&str]| {
        home.run_program("soffice", &[&["--headless", "--convert-to", to], names].concat()).exited(0);
    };
    convert(target, &[&names[0], &names[1]]);
    convert(formats[1], &[&names[0]]);
    convert(formats[0], &[&names[1]]);
    let theirs = [formats.join("."), format!("{}.{}", formats[1], formats[0])];
    let results =
        home.turn(["read", "info"].iter().flat_map(|verb| theirs.iter().map(|name| tool(verb, name, json!({})))));
    (home, results)
}

#[test]
fn libreoffice_agrees_on_text() {
    let (home, results) = there_and_back(["docx", "odt"], &json!({ "content": MARKDOWN.replace('<', "\\<") }), "pdf");
    for part in ["# Grüße", "bold", "& <plain> text.", "- Second", "| Bees | 3 |"] {
        assert_each_has(&results[..2], &[part; 2]);
    }
    assert_each_has(&results[2..], &["odt, ", "docx, "]);
    let bytes = std::fs::read(home.project.join("odt.pdf")).unwrap();
    let site = Site::start(move |_| bytes.clone().into_response());
    let home = home.with_settings(json!({ "permissions": [site.rule()] }));
    let steps = [tool("read", "docx.pdf", json!({ "page": 1 })), call("webfetch", json!({ "url": site.origin }))];
    assert_each_has(&home.turn(steps), &["Some bold & <plain> text."; 2]);
}

#[test]
fn libreoffice_agrees_on_sheets_and_takes_text_for_text() {
    let rows =
        json!([["Name", "Count"], ["=1+1", 2.5], ["007", 4], ["a, \"b\"", { "formula": "SUM(B2:B3)" }], [null, true]]);
    let sheets = json!({ "sheets": [{ "name": "Bees & co", "rows": rows }, { "name": "Other", "rows": [["x"]] }] });
    let (home, results) = there_and_back(["xlsx", "ods"], &sheets, "csv");
    for name in ["xlsx.csv", "ods.csv"] {
        assert_eq!(home.read(name), "Name,Count\n=1+1,2.5\n007,4\n\"a, \"\"b\"\"\",6.5\n,TRUE\n", "{name}");
    }
    for part in ["Bees & co", "=1+1 | 2.5", "007 | 4", "6.5", "Other"] {
        assert_each_has(&results[..2], &[part; 2]);
    }
    assert_each_has(&results[2..], &["2 sheets"; 2]);
}

#[test]
fn libreoffice_computes_newer_functions_and_we_read_them() {
    let row = json!([1, 3, { "formula": "CONCAT(A1,B1)" }, { "formula": "=VAR.S(A1:B1)" }]);
    let (home, results) = there_and_back(["xlsx", "ods"], &json!({ "sheets": [{ "rows": [row] }] }), "csv");
    assert_eq!([home.read("xlsx.csv"), home.read("ods.csv")], ["1,3,13,2\n"; 2]);
    assert_has(&results[1], "C1 = CONCAT(A1,B1)");
}

#[test]
fn libreoffice_marks_and_numbers_keep_their_meaning() {
    let page = r#"<div title="header"><p>Secret</p></div><p>Fee <s>100</s> 200, or 10<sup>6</sup></p>
        <ol start="4"><li>Pay<ol type="a"><li>Soon</li></ol></li><li>Leave</li></ol>"#;
    let home = Home::new([("a.html", page)]);
    for format in ["odt:writer8", "docx:MS Word 2007 XML"] {
        let arguments = ["--headless", "--infilter=HTML (StarWriter)", "--convert-to", format, "a.html"];
        home.run_program("soffice", &arguments).exited(0);
    }
    let results = home.turn(["a.odt", "a.docx"].map(|name| tool("read", name, json!({}))));
    for part in ["[Header: Secret]", "Fee ~~100~~ 200, or 10<sup>6</sup>", "4. Pay", "  a. Soon", "5. Leave"] {
        assert_each_has(&results, &[part; 2]);
    }
}

#[test]
fn libreoffice_agrees_on_slides() {
    let slides = json!({ "slides": [{ "title": "Bees & co", "bullets": ["Fly", "  Far"] }, { "title": "End" }] });
    let (home, results) = there_and_back(["pptx", "odp"], &slides, "pdf");
    let printed = home.turn(["pptx.pdf", "odp.pdf"].map(|name| tool("read", name, json!({}))));
    for part in ["Bees & co", "Fly", "Far", "End"] {
        assert_each_has(&[&results[..2], &printed].concat(), &[part; 4]);
    }
    assert_each_has(&results[2..], &["2 slides"; 2]);
}

#[test]
fn libreoffice_opens_our_pdf() {
    let home = Home::new([]);
    home.turn([tool("write", "a.pdf", json!({ "content": MARKDOWN }))]);
    home.run_program("soffice", &["--headless", "--convert-to", "fodg", "a.pdf"]).exited(0);
    ["Grüße", "Second", "Bees"].iter().for_each(|part| assert_has(home.read("a.fodg"), part));
}

#[test]
fn a_bad_file_is_refused_and_a_good_one_is_not_overwritten_unasked() {
    let home = Home::new([("empty.docx", ""), ("cut.pdf", "%PDF-1.7\n1 0 obj <<")]);
    home.turn([tool("write", "good.docx", json!({ "content": "Kept." }))]);
    let good = std::fs::read(home.project.join("good.docx")).unwrap();
    home.write("cut.docx", &good[..good.len() / 2]);
    let stream = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes);
    home.write("locked.xlsx", Vec::from_iter(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".iter().copied().chain(stream)));
    std::fs::File::create(home.project.join("vast.xlsx")).unwrap().set_len(1 << 32).unwrap();
    let names = ["empty.docx", "cut.pdf", "cut.docx", "locked.xlsx", "vast.xlsx", "none.odt"];
    let steps = names.map(|name| tool("read", name, json!({})));
    let results = home.turn(steps.into_iter().chain([tool("write", "good.docx", json!({ "content": "Lost." }))]));
    assert_each_has(
        &results,
        &["cannot read", "damaged", "damaged", "encrypted", "limit is", "no such file", "exists"],
    );
    assert_eq!(std::fs::read(home.project.join("good.docx")).unwrap(), good);
}

#[test]
fn libreoffice_finds_our_pictures_notes_and_bold_bullets() {
    let home = Home::new([(".env", "A=b")]);
    home.write("out/shot.png", include_bytes!("../../docs/images/terminal.png"));
    let text = json!({ "content": "# Bees\n\n![A hive](shot.png)\n\n---\n\n![Gone](absent.png)" });
    let slide = json!({ "title": "Bees", "bullets": ["**Fly** far"], "image": "out/shot.png", "notes": "Speak up." });
    let formats = [("docx", "fodt"), ("odt", "fodt"), ("pdf", "fodg"), ("pptx", "fodp"), ("odp", "fodp")];
    for (format, flat) in formats {
        let (name, has_slides) = (format!("out/{format}.{format}"), flat == "fodp");
        let content = if has_slides { json!({ "slides": [slide] }) } else { text.clone() };
        let results = home.turn([tool("write", &name, content), tool("read", &name, json!({}))]);
        home.run_program("soffice", &["--headless", "--convert-to", flat, &name]).exited(0);
        let theirs = home.read(format!("{format}.{flat}"));
        assert_has(&theirs, "<draw:image");
        if has_slides {
            assert_eq!(results[0], format!("Wrote {name}."));
            assert_has(&results[1], "- Fly far\n\n[Picture]\n\nNotes: Speak up.");
            assert!(["33.8", "13.3"].iter().any(|width| theirs.contains(&format!("page-width=\"{width}"))), "{name}");
            assert_has(theirs.rsplit_once("<presentation:notes").unwrap().1, "Speak up.");
            let style = theirs.split_once("\">Fly</text:span>").unwrap().0.rsplit('"').next().unwrap();
            let look = theirs.split_once(&format!("style:name=\"{style}\"")).unwrap().1;
            assert_has(look.split_once("</style:style>").unwrap().0, "font-weight=\"bold\"");
        } else {
            let seen = if format == "pdf" { "[Gone]" } else { "[Picture: A hive]" };
            assert_each_has(&results, &["The picture absent.png is left out: there is no such file.", seen]);
        }
    }
    assert_has(&home.turn([tool("write", "secret.docx", json!({ "content": "![](.env)" }))])[0], "denied");
}

#[test]
fn a_pdf_takes_other_scripts_from_several_fonts_and_names_what_none_has() {
    let content = json!({ "content": "Zażółć *gęślą* `jaźń`, **мир** 你好 🚀 \u{50000} done." });
    let results = Home::new([]).turn([tool("write", "a.pdf", content), tool("read", "a.pdf", json!({}))]);
    assert_each_has(&results, &["Wrote a.pdf.\n`?` stands for ", "? done."]);
    // Which of them can be printed depends on this machine's fonts.
    for char in "żółćęśąźńмир你好🚀\u{50000}".chars() {
        assert_ne!(results[0].contains(char), results[1].contains(char), "{char}: {results:?}");
    }
}
