//! Writes traces in the JSON Trace Event Format, which Perfetto and Chrome read.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use serde_json::{Value, json};
use weft_transport::EventKind;
use weft_transport::inspect::{Id, Who};
use weft_transport::trace::{Entry, Record};

use super::clocks;
use super::files::{Channel, Process, Traces};

struct Timeline<'a, W> {
    out: &'a mut W,
    traces: &'a Traces,
    jobs: Vec<Id>,
    offsets: HashMap<Who, i128>,
    /// The number of each channel's first arrow.
    first_arrows: BTreeMap<Channel, usize>,
    separator: &'static str,
    messages: usize,
    unfinished: usize,
    lost: u64,
}

/// Returns a summary.
pub fn write(traces: &Traces, out: &mut impl Write) -> io::Result<String> {
    let mut jobs: Vec<Id> = traces.processes.iter().map(|process| process.who.job).collect();
    jobs.dedup();
    let (mut arrows, mut first_arrows) = (0, BTreeMap::new());
    for (&channel, times) in &traces.channels {
        first_arrows.insert(channel, arrows + 1);
        arrows += times.sent.len().min(times.arrived.len());
    }
    out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let offsets = clocks::offsets(traces);
    let mut timeline = Timeline {
        out,
        traces,
        jobs,
        offsets,
        first_arrows,
        separator: "",
        messages: 0,
        unfinished: 0,
        lost: 0,
    };
    (1..).zip(&traces.processes).try_for_each(|(number, process)| timeline.process(number, process))?;
    let Timeline { jobs, messages, unfinished, lost, .. } = timeline;
    out.write_all(b"\n]}\n")?;

    let counts = [
        (jobs.len(), jobs.len() > 1, "jobs"),
        (traces.processes.len(), true, "ranks"),
        (messages, true, "messages sent"),
        (arrows, true, "seen to arrive"),
        (unfinished, unfinished > 0, "ranks not finished"),
        (lost as usize, lost > 0, "events lost"),
    ];
    let shown =
        counts.iter().filter(|(_, is_shown, _)| *is_shown).map(|(count, _, what)| format!("{what}: {count}"));
    Ok(shown.collect::<Vec<_>>().join(", "))
}

impl<W: Write> Timeline<'_, W> {
    fn name(&self, who: Who) -> String {
        match self.jobs.iter().position(|&job| job == who.job) {
            Some(_) if self.jobs.len() == 1 => format!("rank {}", who.rank),
            Some(index) => format!("rank {} of job {}", who.rank, index + 1),
            None => format!("rank {} of another job", who.rank),
        }
    }

    fn time(&self, who: Who, nanoseconds: u64) -> i128 {
        self.offsets[&who] + i128::from(nanoseconds)
    }

    fn emit(&mut self, (process, thread, time): (usize, u32, i128), mut event: Value) -> io::Result<()> {
        // A thread's id is unique only on its host, and Perfetto wants it to be so in the whole trace.
        (event["pid"], event["tid"], event["ts"]) =
            (process.into(), thread.into(), (time as f64 / 1e3).into());
        writeln!(self.out, "{}", std::mem::replace(&mut self.separator, ","))?;
        Ok(serde_json::to_writer(&mut *self.out, &event)?)
    }

    fn process(&mut self, number: usize, process: &Process) -> io::Result<()> {
        let name = format!("{} (pid {} on {})", self.name(process.who), process.pid, process.host);
        self.emit((number, 0, 0), json!({"ph": "M", "name": "process_name", "args": {"name": name}}))?;
        let (mut groups, mut counts) = (HashMap::new(), BTreeMap::<_, usize>::new());
        // Each thread's number in the timeline, and how many calls it is in.
        let mut threads = BTreeMap::<u32, (u32, usize)>::new();
        let (mut last, mut finished) = (0, false);
        for (Entry { nanoseconds, thread: id, record }, channel) in process.entries() {
            let next = (number + threads.len() * self.traces.processes.len()) as u32;
            if !threads.contains_key(&id) {
                let name = if id == process.pid { "main".into() } else { format!("thread {id}") };
                self.emit(
                    (number, next, 0),
                    json!({"ph": "M", "name": "thread_name", "args": {"name": name}}),
                )?;
            }
            let (thread, depth) = threads.entry(id).or_insert((next, 0));
            let place = (number, *thread, self.time(process.who, nanoseconds));
            last = place.2.max(last);
            match record {
                Record::Group { id, name } => drop(groups.insert(id, name)),
                Record::Enter(name) => {
                    *depth += 1;
                    self.emit(place, json!({"ph": "B", "cat": "call", "name": name}))?;
                }
                Record::Leave if *depth > 0 => {
                    *depth -= 1;
                    self.emit(place, json!({"ph": "E"}))?;
                }
                Record::Polls { name, count } => {
                    self.emit(
                        place,
                        json!({"ph": "i", "s": "t", "cat": "poll", "name": name, "args": {"polls": count}}),
                    )?;
                }
                Record::Messages { kind, address, bytes, count, .. } => {
                    let channel = channel.expect("messages have one");
                    let group =
                        |id: Id| groups.get(&id).map_or_else(|| id.group_name(), |name| name.to_string());
                    let details = match address {
                        Some((id, tag)) => json!({"bytes": bytes, "tag": tag, "communicator": group(id)}),
                        None => json!({"bytes": bytes, "collective": true}),
                    };
                    let before = counts.entry((channel, kind == EventKind::Sent)).or_default();
                    let indices = std::mem::replace(before, *before + usize::from(count))..*before;
                    indices
                        .into_iter()
                        .try_for_each(|index| self.message(place, kind, channel, index, &details))?;
                }
                Record::Lost { runs, .. } => {
                    self.lost = self.lost.saturating_add(runs);
                    self.emit(place, json!({"ph": "i", "s": "p", "name": format!("{runs} events lost")}))?;
                }
                Record::Finished => finished = true,
                _ => {}
            }
        }
        self.unfinished += usize::from(!finished);
        // The file is closed inside the call that finishes. Any other call that is left open never returned.
        let mut open = threads
            .into_values()
            .filter(|_| finished)
            .flat_map(|(thread, depth)| std::iter::repeat_n(thread, depth));
        open.try_for_each(|thread| self.emit((number, thread, last), json!({"ph": "E"})))
    }

    /// One end of the message that has this place in its channel.
    fn message(
        &mut self,
        mut place: (usize, u32, i128),
        kind: EventKind,
        channel: Channel,
        index: usize,
        details: &Value,
    ) -> io::Result<()> {
        let is_sent = kind == EventKind::Sent;
        let name = if is_sent {
            format!("to {}", self.name(channel.to))
        } else {
            format!("from {}", self.name(channel.from))
        };
        let mut event = json!({"ph": "X", "dur": 0, "cat": "message", "name": name, "args": details});
        let times = self.traces.channels.get(&channel).filter(|times| index < times.sent.len());
        if let Some(&arrived) = times.and_then(|times| times.arrived.get(index)) {
            event["bind_id"] = format!("{:#x}", self.first_arrows[&channel] + index).into();
            event[if is_sent { "flow_out" } else { "flow_in" }] = true.into();
            // A send is timed just after it has left, which a quick receiver can beat.
            place.2 = place.2.min(self.time(channel.to, arrived) - i128::from(is_sent));
        }
        self.messages += usize::from(is_sent);
        self.emit(place, event)
    }
}
