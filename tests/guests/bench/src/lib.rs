//! The work that the benchmarks time.

witcell_guest::worker!(Bench);

struct Bench;

impl Guest for Bench {
    fn empty() {}

    fn echo(data: Vec<u8>) -> Vec<u8> {
        data
    }

    fn points(points: Vec<Point>) -> Vec<Point> {
        points
    }

    fn call_host(times: u32) -> u32 {
        (0..times).map(|_| witcell_guest::context::plugin_id().len() as u32).sum()
    }

    fn sieve(limit: u32) -> u32 {
        let limit = limit as usize;
        let mut composite = vec![false; limit + 1];
        for factor in 2..=limit.isqrt() {
            if !composite[factor] {
                (factor * factor..=limit).step_by(factor).for_each(|multiple| composite[multiple] = true);
            }
        }
        composite.iter().skip(2).filter(|composite| !**composite).count() as u32
    }

    fn reprint_json(text: String) -> String {
        text.parse::<serde_json::Value>().unwrap_or_default().to_string()
    }

    fn count_vowels(text: String) -> u32 {
        text.chars().filter(|c| "aeiouAEIOU".contains(*c)).count() as u32
    }
}
