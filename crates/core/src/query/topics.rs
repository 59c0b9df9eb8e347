//! A reporting standard's headings as queries.
//!
//! "ESRS E4" matches any talk of ESG, and a report that keeps bees may never write "biodiversity".
//! So a heading loses its code, and a topic of the ESRS is also asked by the things that it covers.

/// Each topic's code, its name, and what it covers. Each of those is one thing, since the reranker
/// wants all of a query's words: it takes no beehive for "bees and pollinators".
const ESRS: [(&str, &str, &str); 10] = [
    (
        "e1",
        "climate change",
        "greenhouse gas emissions|net zero target|energy consumption|renewable energy|climate risks",
    ),
    (
        "e2",
        "pollution",
        "air pollutant emissions|wastewater pollutants|soil contamination|hazardous chemicals|\
         microplastics",
    ),
    (
        "e3",
        "water and marine resources",
        "water consumption|water withdrawal|water saving|wastewater|water stress|oceans|\
         fish sourcing",
    ),
    (
        "e4",
        "biodiversity and ecosystems",
        "biodiversity|ecosystems|wildlife|habitats|endangered species|deforestation|wetlands|\
         land restoration|native plants|tree planting|pollinators|beekeeping|nature conservation",
    ),
    (
        "e5",
        "resource use and circular economy",
        "circular economy|waste reduction|recycling|recycled materials|packaging|reuse|repair",
    ),
    (
        "s1",
        "own workforce",
        "workplace safety|employee health|employee training|employee diversity|wages|\
         employee benefits|collective bargaining|work-life balance",
    ),
    (
        "s2",
        "workers in the value chain",
        "working conditions at suppliers|child labour|forced labour|modern slavery|\
         human rights in the supply chain|living wage for supplier workers",
    ),
    (
        "s3",
        "affected communities",
        "local communities|indigenous peoples|land rights|resettlement|community consultation",
    ),
    (
        "s4",
        "consumers and end-users",
        "product safety|customer data privacy|responsible marketing|product labelling|\
         accessibility for customers",
    ),
    (
        "g1",
        "business conduct",
        "code of conduct|corruption|bribery|whistleblowing|lobbying|political contributions|\
         animal welfare|supplier payment terms",
    ),
];

/// The ways in which a query is asked. The first is its own words, without any standard's code.
pub fn phrasings(query: &str) -> Vec<String> {
    let (code, words) = split_code(query);
    let folded = words.to_lowercase().replace('&', "and");
    let topic = ESRS.iter().find(|(own, name, _)| {
        folded == *name || code.eq_ignore_ascii_case(own) && name.contains(&folded)
    });
    match topic {
        Some((_, name, covered)) => {
            std::iter::once(*name).chain(covered.split('|')).map(String::from).collect()
        }
        None => vec![if words.is_empty() { query } else { words }.into()],
    }
}

/// As "E4" and "Biodiversity" of "ESRS E4: Biodiversity", or "303-3" and "Water" of "GRI 303-3 Water".
fn split_code(query: &str) -> (&str, &str) {
    let (standard, rest) = query.split_once(' ').unwrap_or_default();
    let (code, words) = rest.split_once(' ').unwrap_or((rest, ""));
    let is_standard = ["esrs", "gri", "sasb"].iter().any(|it| standard.eq_ignore_ascii_case(it));
    let is_mark = |c: char| !c.is_alphanumeric();
    match is_standard && code.contains(|c: char| c.is_ascii_digit()) {
        true => (code.trim_end_matches(is_mark), words.trim_start_matches(is_mark)),
        false => ("", query),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_loses_its_code_and_only_a_whole_topic_is_widened() {
        let topic = phrasings("Biodiversity & ecosystems");
        assert!(topic.len() > 3 && topic[0] == "biodiversity and ecosystems");
        for query in ["ESRS E4 Biodiversity and ecosystems", "esrs e4", "ESRS E4 – Biodiversity"]
        {
            assert_eq!(phrasings(query), topic);
        }
        for (query, words) in [
            ("GRI 303-3: Water withdrawal", "Water withdrawal"),
            ("ESRS E4 Invasive species", "Invasive species"),
            ("GRI index", "GRI index"),
            ("GRI 305", "GRI 305"),
        ] {
            assert_eq!(phrasings(query), [words]);
        }
    }
}
