//! Settings, and the fabrics that they choose.

mod common;

use common::{other, plan, rank, succeed, swap_noise, variant};
use weft_transport::{ErrorKind, Job, Options, Result, Settings};

fn settings(variables: &[(&str, &str)]) -> Result<Settings> {
    let all = variables.iter().chain(&[("WEFT_INTERFACES", "127.0.0.0/8")]);
    Settings::from_lookup(|name| {
        all.clone().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    })
}

/// The fabric that two ranks of one host get.
fn chosen(variables: &[(&str, &str)]) -> Result<String> {
    let options = Options { settings: Some(settings(variables)?), ..Options::default() };
    let fabrics = Job::threads_with(2, &options, |world| {
        swap_noise(world, 100_000).and_then(|()| world.fabric(other(world)))
    })?;
    assert_eq!(fabrics[0], fabrics[1]);
    Ok(fabrics[0].clone().unwrap())
}

#[test]
fn fabrics_are_read_as_people_type_them() {
    assert_eq!(chosen(&[]).unwrap(), "shm");
    for (value, fabric) in [
        ("", "shm"),
        (" TCP\r\n", "tcp"),
        ("Shm : Tcp", "shm"),
        ("tcp, shm,:tcp", "tcp"),
        ("shm:dapl", "shm"),
    ] {
        assert_eq!(chosen(&[("WEFT_FABRICS", value)]).unwrap(), fabric, "{value:?}");
        assert_eq!(chosen(&[("I_MPI_FABRICS", value)]).unwrap(), fabric, "{value:?}");
    }
    assert_eq!(chosen(&[("WEFT_FABRICS", "tcp"), ("I_MPI_FABRICS", "nonsense")]).unwrap(), "tcp");
    assert_eq!(chosen(&[("I_MPI_FABRICS_LIST", "dapl,tcp")]).unwrap(), "shm");
}

#[test]
fn a_malformed_setting_is_named_with_its_value() {
    for (name, value, hint) in [
        ("WEFT_FABRICS", "shm:tpc", "tcp"),
        ("I_MPI_FABRICS", "shm:tcp:ofi", "WITHIN-HOST"),
        ("WEFT_FABRICS", ":tcp", "WITHIN-HOST"),
        ("WEFT_PIN", "perhaps", "1 or 0"),
        ("WEFT_DEBUG", "lots", "number"),
        ("WEFT_PORTS", "9-1", "LOW-HIGH"),
        ("WEFT_PORTS", "70000", "65535"),
        ("WEFT_INTERFACES", "10.0.0.0/40", "range"),
    ] {
        let error = chosen(&[(name, value)]).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Setting { .. }), "{error}");
        assert!([name, value, hint].iter().all(|part| error.to_string().contains(part)), "{error}");
    }
}

#[test]
fn a_named_fabric_that_cannot_work_fails_at_the_start_unless_fallback_is_allowed() {
    let absent = ("WEFT_DEVICES", "absent0");
    let error = chosen(&[("I_MPI_FABRICS", "ofa"), absent]).unwrap_err();
    assert!(
        matches!(error.kind(), ErrorKind::Fabric(why) if why.contains("I_MPI_FABRICS=ofa") && why.contains("verbs: ")),
        "{error}"
    );
    assert_eq!(chosen(&[("I_MPI_FABRICS", "ofa"), ("I_MPI_FALLBACK", "enable"), absent]).unwrap(), "tcp");
}

#[test]
fn ranks_with_different_settings_agree_or_say_why_not() {
    if variant().is_some() {
        return rank(|world| swap_noise(world, 10));
    }
    let job = |first: &str| {
        let script = format!(
            "[ $PMI_RANK = 0 ] && export WEFT_FABRICS={first} || export WEFT_FABRICS=tcp; exec \"$@\""
        );
        plan(2, "", &["sh", "-c", &script, "sh"]).env("WEFT_DEBUG", "1")
    };
    let output = succeed(job("shm,tcp"));
    assert!(
        output.contains("using tcp to rank 1") && output.contains("shm: it does not accept that"),
        "{output}"
    );
    let (outcome, output) = job("shm").output().unwrap();
    assert!(!outcome.success() && output.contains("no fabric in common"), "{output}");
}

#[test]
fn a_job_on_one_host_opens_no_network_socket() {
    if variant().is_none() {
        return drop(succeed(plan(3, "", &[]).env("WEFT_FABRICS", "")));
    }
    rank(|world| {
        world.barrier()?;
        for descriptor in 0..256 {
            // SAFETY: a descriptor that is not open only makes the call fail.
            let domain = rustix::net::sockopt::socket_domain(unsafe {
                std::os::fd::BorrowedFd::borrow_raw(descriptor)
            });
            assert!(domain.is_err() || domain == Ok(rustix::net::AddressFamily::UNIX));
        }
        world.barrier()
    });
}

#[test]
fn a_garbled_setting_is_taken_or_named() {
    let samples =
        ["shm:verbs,tcp", "eth0, 10.0.0.0/8,fd00::/64", "5000-5010", "mlx5_0:1,mlx5_1", "+2,host", "/a b"];
    let names = Settings::ALL.iter().flat_map(|setting| setting.names).cycle();
    for (value, name) in weft_fabric::fuzz::garbled(&samples, 50_000).zip(names) {
        assert!(
            settings(&[(name, &value)]).err().is_none_or(|error| error.to_string().contains(name)),
            "{value:?}"
        );
    }
}
