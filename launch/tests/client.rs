//! What a rank sees of its launcher.

mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::process::Command;
use std::{env, thread};

use common::{assert_succeeds, is_child, job, this_test, wrapped_job};
use weft_launch::{Error, Launcher, Plan};

/// Runs the calling test with no launcher and these variables, and returns what it printed.
fn bare(variables: &[(&str, &str)]) -> String {
    let line = this_test();
    let output = Command::new(&line[0]).args(&line[1..]).envs(variables.iter().copied()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn exchange(launcher: Launcher) {
    const LENGTHS: [usize; 7] = [0, 1, 190, 191, 192, 1024, 20_000];
    let value = |rank: u32, length| (0..length).map(|i| (i as u32 * 7 + rank) as u8).collect::<Vec<_>>();
    for length in LENGTHS {
        launcher.put(&format!("{}-{length:040}", launcher.rank()), &value(launcher.rank(), length)).unwrap();
    }
    launcher.fence().unwrap();
    thread::scope(|scope| {
        for rank in 0..launcher.size() {
            let launcher = &launcher;
            scope.spawn(move || {
                for length in LENGTHS {
                    assert_eq!(
                        launcher.get(rank, &format!("{rank}-{length:040}")).unwrap(),
                        Some(value(rank, length))
                    );
                }
            });
        }
    });
    assert_eq!(launcher.get(0, "absent").unwrap(), None);
    launcher.fence().unwrap();
    launcher.finalize().unwrap();
}

#[test]
fn ranks_exchange_any_bytes_of_any_length() {
    assert_succeeds(job(4, exchange));
}

#[test]
fn a_shell_wrapper_may_redirect_descriptors_and_run_two_programs() {
    assert_succeeds(wrapped_job(2, r#"exec 3<&0 4<&0 5<&0 6<&0 7<&0 8<&0 9<&0; "$@" && "$@""#, exchange));
}

#[test]
fn a_rank_knows_its_node_and_its_launcher() {
    assert_succeeds(job(3, |launcher| {
        assert_eq!(launcher.nodes().unwrap(), [0, 0, 0]);
        assert_eq!(launcher.pid(), Some(parent_id()));
        launcher.finalize().unwrap();
    }));
}

#[test]
fn bad_keys_and_a_second_join_are_errors() {
    assert_succeeds(job(1, |launcher| {
        for key in ["", "a b", "a=b", "a\n", &"k".repeat(53)] {
            assert!(matches!(launcher.put(key, b""), Err(Error::Key(_))));
        }
        assert!(matches!(Launcher::from_env(), Err(Error::AlreadyJoined)));
        launcher.finalize().unwrap();
    }));
}

#[test]
fn a_program_started_by_a_rank_has_no_launcher() {
    if env::var_os("STARTED_BY_A_RANK").is_some() {
        return assert!(Launcher::from_env().unwrap().is_none());
    }
    assert_succeeds(job(2, |launcher| {
        assert_eq!(env::var("PMI_FD").unwrap(), launcher.as_fd().as_raw_fd().to_string());
        bare(&[("STARTED_BY_A_RANK", "1")]);
        launcher.finalize().unwrap();
        drop(launcher);
        for _ in 0..3 {
            bare(&[("STARTED_BY_A_RANK", "1"), ("SLURM_STEP_NUM_TASKS", "2")]);
        }
    }));
}

#[test]
fn a_wrapper_that_closes_the_socket_is_an_error() {
    if is_child() {
        return println!("{}", Launcher::from_env().unwrap_err());
    }
    let wrapper = ["-c", r#"exec {PMI_FD}>&-; exec "$@""#, "bash"];
    let (_, text) = Plan::new(2, "bash").args(wrapper).args(this_test()).output().unwrap();
    assert!(text.contains("cannot be rank 0 of 2") && text.contains("cannot be rank 1 of 2"), "{text}");
}

#[test]
fn a_size_over_the_limit_is_refused() {
    if is_child() {
        return println!("{}", Launcher::from_env().unwrap_err());
    }
    let (_, text) = Plan::new(1, "env").args(["PMI_SIZE=16777217"]).args(this_test()).output().unwrap();
    assert!(text.contains("at most 16777216 ranks"), "{text}");
}

#[test]
fn a_reused_descriptor_number_is_not_the_launcher() {
    if is_child() {
        // Enough sockets to take the number, all left open across exec as a C program's would be.
        let pairs: Vec<_> = (0..10).map(|_| UnixStream::pair().unwrap()).collect();
        for socket in pairs.iter().flat_map(|(a, b)| [a, b]) {
            rustix::io::fcntl_setfd(socket, rustix::io::FdFlags::empty()).unwrap();
        }
        return assert!(matches!(Launcher::from_env(), Err(Error::Closed { .. })));
    }
    for fd in ["1", "15", "900"] {
        bare(&[("PMI_FD", fd), ("PMI_RANK", "0"), ("PMI_SIZE", "2"), ("PMI_JOBID", "none")]);
    }
}

#[test]
fn a_malformed_variable_is_named_with_its_value() {
    if is_child() {
        return println!("{}", Launcher::from_env().unwrap_err());
    }
    for (name, value) in [("PMI_FD", "-1"), ("PMI_SIZE", "many"), ("PMI_SIZE", "0"), ("PMI_RANK", "2")] {
        let text = bare(&[("PMI_FD", "900"), ("PMI_RANK", "0"), ("PMI_SIZE", "2"), (name, value)]);
        assert!(text.contains(&format!("{name}={value:?}")), "{text}");
    }
    assert!(bare(&[("PMI_PORT", "nowhere")]).contains(r#"PMI_PORT="nowhere""#));
}

#[test]
fn a_launcher_on_a_port_supplies_rank_and_size() {
    if env::var_os("STARTED_BY_A_RANK").is_some() {
        return assert!(Launcher::from_env().unwrap().is_none());
    }
    if is_child() {
        let launcher = Launcher::from_env().unwrap().unwrap();
        assert_eq!((launcher.rank(), launcher.size(), launcher.pid()), (2, 3, None));
        assert_eq!(launcher.nodes().unwrap(), [0, 1, 2]);
        bare(&[("STARTED_BY_A_RANK", "1")]);
        return assert!(matches!(launcher.fence(), Err(Error::Connection(_))));
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        let stream = listener.accept().unwrap().0;
        let script = [
            ("cmd=initack pmiid=7", "cmd=initack\ncmd=set size=3\ncmd=set rank=2\ncmd=set debug=0"),
            ("cmd=init ", "cmd=response_to_init rc=0"),
            ("cmd=get_my_kvsname", "cmd=my_kvsname kvsname=k"),
            ("cmd=get kvsname=k key=PMI_process_mapping", "cmd=get_result rc=-1 value=unknown"),
        ];
        for ((expected, reply), request) in script.into_iter().zip(BufReader::new(&stream).lines()) {
            assert!(request.unwrap().starts_with(expected));
            writeln!(&stream, "{reply}").unwrap();
        }
    });
    bare(&[("PMI_PORT", &port), ("PMI_ID", "7")]);
}

#[test]
fn a_server_that_has_only_pmi_2_is_spoken_to_in_that() {
    if is_child() {
        let launcher = Launcher::from_env().unwrap().unwrap();
        assert_eq!((launcher.program_number().unwrap(), launcher.nodes().unwrap()), (Some(4), vec![0, 0, 1]));
        launcher.put("k", b"hi").and_then(|()| launcher.fence()).unwrap();
        assert_eq!(
            [launcher.get(1, "k").unwrap(), launcher.get(2, "x").unwrap()],
            [Some(b"hi".into()), None]
        );
        return launcher.finalize().unwrap();
    }
    let (socket, theirs) = UnixStream::pair().unwrap();
    let line = this_test();
    let mut command = Command::new(&line[0]);
    command.args(&line[1..]).envs([
        ("PMI_FD", "0"),
        ("PMI_RANK", "1"),
        ("PMI_SIZE", "3"),
        ("PMI_JOBID", "7.0"),
    ]);
    let mut rank = command.stdin(OwnedFd::from(theirs)).spawn().unwrap();
    drop(command);
    let exchange = |request: &str, reply: &str| {
        let mut heard = vec![0; request.len()];
        (&socket).read_exact(&mut heard).unwrap();
        assert_eq!(String::from_utf8_lossy(&heard), request);
        (&socket).write_all(reply.as_bytes()).unwrap();
    };
    exchange("cmd=init pmi_version=1 pmi_subversion=1\n", "cmd=response_to_init pmi_version=2 rc=-1\n");
    exchange("cmd=init pmi_version=2 pmi_subversion=0\n", "cmd=response_to_init pmi_version=2 rc=0\n");
    for (command, request, reply) in [
        ("fullinit", "pmijobid=7.0;pmirank=1;threaded=FALSE;", "rank=1;size=3;appnum=4;"),
        ("info-getjobattr", "key=PMI_process_mapping;", "found=TRUE;value=(vector,(0,2,2));"),
        ("kvs-put", "key=k;value=aGk.;", ""),
        ("kvs-fence", "", ""),
        ("kvs-get", "jobid=;srcid=1;key=k;", "found=TRUE;value=aGk.;"),
        ("kvs-get", "jobid=;srcid=2;key=x;", "found=FALSE;"),
        ("finalize", "", ""),
    ] {
        let framed = |body: String| format!("{:<6}{body}", body.len());
        exchange(
            &framed(format!("cmd={command};{request}")),
            &framed(format!("cmd={command}-response;rc=0;{reply}")),
        );
    }
    assert!(rank.wait().unwrap().success());
}

#[test]
fn only_a_parallel_step_with_no_server_is_an_error() {
    if is_child() {
        return println!("{:?}", Launcher::from_env().map_err(|error| error.to_string()));
    }
    let step = ("SLURM_STEP_NUM_TASKS", "4");
    assert!(bare(&[step]).contains("--mpi=pmi2"));
    let batch_script = [("SLURM_NTASKS", "4"), ("SLURM_PROCID", "0")];
    let terminal = [step, ("SLURM_PTY_PORT", "1"), ("PMI_FD", "900"), ("PMI_RANK", "0"), ("PMI_SIZE", "4")];
    for variables in [&batch_script[..], &terminal[..2], &terminal] {
        assert!(bare(variables).contains("Ok(None)"), "{variables:?}");
    }
}
