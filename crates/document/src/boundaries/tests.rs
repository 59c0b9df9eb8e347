//! Each case is a text with a `|` wherever a sentence ends.

use crate::sentences;

#[track_caller]
fn assert_splits(cases: &[&str]) {
    let wrong = cases.iter().filter_map(|case| {
        let expected: Vec<_> = case.split('|').map(|it| it.trim().replace('\n', " ")).collect();
        let found = Vec::from_iter(sentences(&case.replace('|', "")).into_iter().map(|it| it.text));
        (found != expected).then(|| found.join("|"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_amount_keeps_its_abbreviation() {
    assert_splits(&[
        "We lent EUR 3.2 bn. to farms and €5m. to schools.| Both grew.",
        "We spent 2 mln. euros, Rs. 40 cr. and $1 tn. on wells.",
        "Sales were 3 bn. (2019: 2 bn.) in all.| Costs were 1 bn. USD at most.",
        "We lent EUR 3 bn.| Women got half.",
        "We lent EUR 3 Mio.| Women got half.",
        "We lent EUR 3 bn.| EUR 1 bn. went to wind.",
        "We saved 40 thous. tonnes, or 3 pct. of the total.",
        "It was a good year.| adidas grew in 2023.| eBay did too.",
    ]);
}

#[test]
fn an_abbreviation_may_end_a_sentence() {
    assert_splits(&[
        "We fund wells, pumps, etc.| Girls get grants.",
        "We fund wells, pumps etc. in Kenya.",
        "Waste fell by 40 t.| Girls get grants.",
        "The well is 80 m.| Girls walk 30 min.| Boys walk 2 km.| Air warms by 1.5 °C.| Seas rise.",
        "The pipe is 12 ft.| Growth is 3% p.a.| Girls get grants.",
        "We bought Acme Ltd.| Girls get grants.",
        "Acme Inc. Chief Executive Ann Lee spoke to J. Smith and Dr. Roy.",
        "Rice lacks vitamin A.| Girls get tablets.",
        "The U.S. Government paid 3 St. Louis schools.",
    ]);
}

#[test]
fn a_footnote_mark_stays_with_its_sentence() {
    assert_splits(&[
        "Use fell by 12%.3| Women lead.",
        "It opened in 2020.4| Girls came.",
        "It is sold in the EU.2,3| Girls came.",
        "Waste fell by 40 t.3| Girls came.",
        "It cut CO2.5| Girls came.",
        "Use fell.*| Girls came.†| Boys came.1)| All came.(2)| None left.[3]| All stayed.",
        "They call it “safe.”3| Girls came.",
        "Version 3.5 Beta cost $2020.50 Canadian.",
    ]);
}

#[test]
fn each_sentence_of_a_quotation_stands_alone() {
    assert_splits(&[
        "“We will dig wells.| We will end coal,” she said.| All agreed.",
        "She said: \"We will dig wells.| Will we end coal?| 40 towns hope so.\"| All agreed.",
        "‘We’ll dig many wells.| We won’t burn coal.’| All agreed.",
        "Our “Reduce. Reuse. Recycle.” scheme grew.",
        "„Wir bauen neue Brunnen.| Wir sparen viel Strom.“| Das sagte sie.",
        "« Nous creusons des puits.| Nous formons des femmes. »| Elle l’a dit.",
        "»Vi bygger nye brønde.| Vi sparer på strømmen.«| Det sagde hun.",
        "”Vi bygger nya brunnar.| Vi sparar mycket el.”| Det sade hon.",
    ]);
}

#[test]
fn a_sign_of_comparison_opens_no_bracket() {
    assert_splits(&["Leaks are <5% now.| We mended pipes.| Reuse is >40%.| All is well (so far)."]);
}

#[test]
fn european_languages_keep_their_abbreviations_and_ordinals() {
    assert_splits(&[
        "Zum 31. Dezember 2023 hatten wir ca. 400 Werke.| Im 3. Quartal kamen z. B. Brunnen dazu.",
        "Wir helfen 3 Mio. Menschen mit rd. 40 Mio. Euro.| Es waren 2 Mio.| Die Zahl stieg.",
        "Das gilt gem. § 5 Abs. 2 Nr. 3 bzw. Art. 8 u. a. für Wasser (vgl. S. 12).| Es gilt.",
        "Dipl.-Ing. Huber leitet das Werk.| Er spart Strom.",
        "Der Anteil in der 1. und 2. Ebene stieg.| Er stieg weiter.",
        "Selon l'art. L. 225-102 et l’art. 8, nous publions.| C’est de l’art.| Nous y tenons.",
        "Hay becas en EE. UU. y México.| Gustan mucho.",
        "Wir sparen auf diese Art.| Über 40 Werke, d. h. alle, tun es.",
        "M. Dupont et Mme. Roy ont investi env. 3 M€, p. ex. à Lyon.| Ça marche !| Pourquoi ?| Voilà.",
        "La Sra. Ruiz retiró aprox. 40 t del mar.| ¿Es mucho?| ¡Sí!| Véase la pág. 12.",
        "Acme S.A. reduce el agua.| Compramos Beta S.A.| La empresa crece.",
        "Ai sensi del D.Lgs. n. 254, Acme S.p.A. riduce acqua, rifiuti ecc.| La quota è alta.",
        "Er liggen o.a. panelen op het dak.| Dat levert 3 mln. euro op.| Wij groeien.",
        "Vi sparar el, t.ex. genom solceller och bl.a. LED.| Vi vill det.| Året var bra.",
        "Den 31. december havde vi 3 mia. kr. i grønne lån.| Det er godt.",
        "Säästimme 3 milj. euroa mm. vedessä.| Hyvä.",
        "W 2023 r. Grupa zużyła ok. 40 tys. ton, m.in. w Łodzi.| Tak było w 2022 r.| Cel trwa.",
        "В 2023 г. Компания сократила выбросы на 40 тыс. тонн.| Мы рады.",
    ]);
}

#[test]
fn chinese_and_japanese_need_no_space_after_a_stop() {
    assert_splits(&[
        "排出量を3.5%削減しました。|2030年までに半減します。|eラーニングも行います！|本当ですか？|はい。",
        "社長は「すべての村に安全な水の井戸を掘ります。|石炭の使用も来年までにやめます。」と述べました。|「水は大切です。」|全員が賛成しました。",
        "当社（以下「甲」という。）は井戸を掘った。|（詳細は後述します。）|学校も建てた。",
        "水を３．５％減らした．|学校も建てた．",
        "公司减少了用水。|2023年，我们建了40口井！|他说：“我们要减排。我们要种树。”|大家同意。",
        "社長は「品質が第一です。安全も大切です。」と述べました。",
        "措施：\n|1、推广光伏\n|（2）减少包装\n|三、种树",
        "我们发布了《水从哪里来？》一书。|反响很好。",
        "取り組み：\n|・井戸を掘る\n|・学校を建てる",
    ]);
    let wrapped = sentences("当社は温室効\n果ガスを\n40%削減しました。");
    assert_eq!(wrapped[0].text, "当社は温室効果ガスを40%削減しました。");
}

#[test]
fn other_scripts_end_at_their_own_stops() {
    assert_splits(&[
        "우리는 물을 3.5% 줄였습니다.| 2030년까지 절반으로 줄입니다.",
        "हमने कुएँ खोदे।| हमने स्कूल बनाए।",
        "حفرنا الآبار.| هل يكفي ذلك؟| بنينا المدارس.",
    ]);
}

#[test]
fn the_bullets_of_word_processors_lead_items() {
    for bullet in ["o\t", "o ", "§\t", "Ø\t", "✓ ", "✔\t", "➢ ", "▪ ", "·\t", "► ", "– ", "☐ "]
    {
        assert_splits(&[&format!("We did this:\n|{bullet}Built wells\n|{bullet}Paid women")]);
    }
}

#[test]
fn any_jumble_of_punctuation_is_split_between_characters_and_loses_none() {
    let pieces = ". . . ! ? 。 ． ” “ „ ‘ ’ \" « » 「 」 ( ) （ ） [1] < ¹ * 3 2020 é É г 水 We t bn etc May • - \
        \n \r \u{c} \u{a0} \u{ad} \u{f0b7}";
    let pieces = Vec::from_iter(pieces.split(' ').chain([" "; 12]));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5_000 {
        let text: String = (0..12).map(|_| *random.choice(&pieces).unwrap()).collect();
        let covered: String = sentences(&text).into_iter().map(|it| &text[it.span]).collect();
        assert_eq!(covered.replace(super::is_blank, ""), text.replace(super::is_blank, ""));
    }
}

#[test]
fn a_sentence_runs_over_a_page_break_but_a_heading_does_not() {
    for gap in ["\u{c}", "\n\u{c}", "\n\n\u{c}", "\r\n\r\n\u{c}\r\n", "\n\n\u{c}\n\n"] {
        let texts = |text: String| Vec::from_iter(sentences(&text).into_iter().map(|it| it.text));
        assert_eq!(
            texts(format!("We built a plant{gap}near town.")),
            ["We built a plant near town."]
        );
        assert_eq!(texts(format!("We built it in{gap}Kenya.")), ["We built it in Kenya."]);
        assert_eq!(texts(format!("We cut emis-{gap}sions.")), ["We cut emissions."]);
        assert_eq!(texts(format!("It works.{gap}We left.")), ["It works.", "We left."]);
    }
    assert_splits(&["Water and schools\n\n\u{c}|We built wells."]);
}
