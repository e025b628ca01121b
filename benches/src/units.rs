//! Figures as people read them.

/// From nanoseconds up.
pub const TIMES: [&str; 4] = ["ns", "µs", "ms", "s"];
/// From messages a second up.
pub const MESSAGE_RATES: [&str; 4] = ["msg/s", "k msg/s", "M msg/s", "G msg/s"];
/// From bytes up.
pub const BYTES: [&str; 4] = ["B", "kB", "MB", "GB"];
/// From bytes a second up.
pub const BYTE_RATES: [&str; 4] = ["B/s", "kB/s", "MB/s", "GB/s"];

/// Three digits, in the one of `units` that suits. Each is a thousand of the one before.
pub fn scaled(value: f64, units: [&str; 4]) -> String {
    let step = (1..4).take_while(|&step| value >= 0.9995 * 1000_f64.powi(step)).count();
    let value = value / 1000_f64.powi(step as i32);
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {}", units[step])
}

/// Never rounded, since one byte can decide which protocol a message takes.
pub fn size(bytes: usize) -> String {
    let exact = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
        .into_iter()
        .find(|&(unit, _)| bytes > 0 && bytes.is_multiple_of(unit));
    let (unit, name) = exact.unwrap_or((1, "B"));
    format!("{} {name}", bytes / unit)
}

#[cfg(test)]
mod tests {
    use super::{scaled, size};

    #[test]
    fn figures_have_three_digits_and_sizes_are_exact() {
        let times =
            [0.314, 9.996, 999.4, 999.6, 12_345.0, 2e12].map(|ns| scaled(ns, ["ns", "µs", "ms", "s"]));
        assert_eq!(times, ["0.31 ns", "10.0 ns", "999 ns", "1.00 µs", "12.3 µs", "2000 s"]);
        assert_eq!([0, 4096, 4097, 3 << 20].map(size), ["0 B", "4 KiB", "4097 B", "3 MiB"]);
    }
}
