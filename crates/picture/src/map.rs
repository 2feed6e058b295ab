//! The service map, at one of three levels: groups, the services of a group, or one service.
//!
//! Invariant: every service is drawn, or is a member of a group that is drawn and can be opened.

mod calls;
mod groups;
mod opened;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use blastline_graph::words::{count, list};
use blastline_model::observed;
use blastline_model::report::{Service, ServiceMap};

use crate::icons::Icon;
use crate::scene::{Caption, Card, Port, Row, Scene, Subject, Tone};
use crate::text::{Font, Volume};
use calls::{Call, Party};
use groups::Group;
pub use opened::opened;

/// A map of more services is folded into groups.
const MAX_SERVICES: usize = 32;
const MAX_WIRES: usize = 64;
/// Of the failing members that get a row in their group's card.
const NAMED_MEMBERS: usize = 2;
/// Of the names at the foot of a group's card.
const SAMPLE_WIDTH: f64 = 125.0;

#[derive(Debug)]
pub struct UnknownGroup {
    pub name: String,
    pub known: Vec<String>,
}

impl fmt::Display for UnknownGroup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the map has no group called `{}`; ", self.name)?;
        match self.known.as_slice() {
            [] => write!(formatter, "only one of more than {MAX_SERVICES} services is folded into groups"),
            known => write!(formatter, "it has {}", list(known, 24)),
        }
    }
}

impl std::error::Error for UnknownGroup {}

struct Mapper<'a> {
    map: &'a ServiceMap,
    groups: Vec<Group<'a>>,
    /// Each service's place in `groups`.
    homes: BTreeMap<&'a str, usize>,
}

pub fn scene(map: &ServiceMap, open: Option<&str>) -> Result<Scene, UnknownGroup> {
    let (groups, rule) = if map.services.len() > MAX_SERVICES { groups::of(map) } else { (Vec::new(), "") };
    let members =
        groups.iter().enumerate().flat_map(|(at, it)| it.members.iter().map(move |it| (&*it.name, at)));
    let mapper = Mapper { map, homes: members.collect(), groups };
    let known = || mapper.groups.iter().map(|group| group.name.clone());
    match open {
        None if mapper.groups.is_empty() => Ok(mapper.whole()),
        None => Ok(mapper.overview(rule)),
        Some(name) => match known().position(|known| known == name) {
            Some(group) => Ok(mapper.inside(group)),
            None => Err(UnknownGroup { name: name.to_owned(), known: known().collect() }),
        },
    }
}

impl<'a> Mapper<'a> {
    fn calls(&self) -> impl Iterator<Item = Call<'a>> {
        let ServiceMap { edges, datastores, topics, .. } = self.map;
        edges.iter().map(Call::from).chain(datastores.iter().map(Call::from)).chain(calls::of_topics(topics))
    }

    fn home(&self, party: Party<'_>) -> Option<usize> {
        if let Party::Service(name) = party { self.homes.get(name).copied() } else { None }
    }

    fn whole(&self) -> Scene {
        let services = self.map.services.iter().map(|service| Party::Service(&service.name));
        let title = match self.map.services.len() {
            0 => "No services yet".to_owned(),
            all => count(all, "service"),
        };
        Scene { title, ..self.draw(services.collect(), self.calls(), MAX_WIRES) }
    }

    fn overview(&self, rule: &str) -> Scene {
        let between = self.calls().filter_map(|call| {
            let (from, to) = (Party::Group(self.home(call.from)?), Party::Group(self.home(call.to)?));
            Some(Call { from, to, via: None, ..call })
        });
        let groups = self.groups.len();
        let mut scene = self.draw((0..groups).map(Party::Group).collect(), between, groups * 3 / 2);
        scene.title =
            format!("{} in {}, by {rule}", count(self.map.services.len(), "service"), count(groups, "group"));
        scene
    }

    /// Other groups stay folded, as callers on one side and as callees on the other.
    fn inside(&self, group: usize) -> Scene {
        let Group { name, members } = &self.groups[group];
        let touching = self.calls().filter_map(|call| match (self.home(call.from), self.home(call.to)) {
            (Some(from), Some(to)) if from == group && to != group => {
                Some(Call { to: Party::Called(to), via: None, ..call })
            }
            (Some(from), Some(to)) if from != group && to == group => {
                Some(Call { from: Party::Calling(from), via: None, ..call })
            }
            (from, to) => [from, to].contains(&Some(group)).then_some(call),
        });
        let services = members.iter().map(|service| Party::Service(&service.name)).collect();
        let mut scene = self.draw(services, touching, members.len() * 3 / 2);
        scene.title = format!("{name}: {} of {}", members.len(), count(self.map.services.len(), "service"));
        scene
    }

    /// Draws all of `parties`, the calls that matter most, and whatever else those touch.
    fn draw(&self, mut parties: Vec<Party<'a>>, all: impl Iterator<Item = Call<'a>>, most: usize) -> Scene {
        let all = calls::merged(all);
        let kept = calls::foremost(&all, &parties, most);
        let busiest = kept.iter().map(|call| call.volume.calls).max().unwrap_or(0);
        let mut port = |party| {
            Port::card(parties.iter().position(|&it| it == party).unwrap_or_else(|| {
                parties.push(party);
                parties.len() - 1
            }))
        };
        let wires = kept.iter().map(|call| {
            let names = [call.from, call.to].map(|party| self.name(party));
            call.wire([port(call.from), port(call.to)], names, busiest, self.map.basis.now)
        });
        let wires: Vec<_> = wires.collect();
        let cards: Vec<_> = parties.iter().map(|&party| self.card(party)).collect();
        let note = (kept.len() < all.len()).then(|| {
            format!(
                "{} of {} are drawn, the failing and the busy first.",
                kept.len(),
                count(all.len(), "connection")
            )
        });
        Scene {
            legend: calls::legend(&wires, &cards),
            cards,
            wires,
            shelf: "No known calls",
            notes: note.into_iter().collect(),
            ..Scene::default()
        }
    }

    fn name(&self, party: Party<'a>) -> &str {
        match party {
            Party::Service(name) | Party::Host(name) | Party::Datastore(name) | Party::Topic { name, .. } => {
                name
            }
            Party::Group(at) | Party::Calling(at) | Party::Called(at) => &self.groups[at].name,
        }
    }

    fn card(&self, party: Party<'a>) -> Card {
        match party {
            Party::Service(name) => match self.map.services.iter().find(|service| service.name == name) {
                Some(service) => {
                    Card::new(self.caption(service), if service.traced { Tone::Plain } else { Tone::Faint })
                }
                None => calls::plain_card(party),
            },
            Party::Host(_) | Party::Datastore(_) | Party::Topic { .. } => calls::plain_card(party),
            Party::Group(at) => self.folded(&self.groups[at]),
            Party::Calling(at) | Party::Called(at) => group_card(&self.groups[at]),
        }
    }

    fn caption(&self, service: &Service) -> Caption {
        let outside = observed::Party::Outside.to_string();
        let mut entries = self.map.entries.iter().filter(|it| it.service == service.name);
        service_caption(service, entries.any(|it| it.from == outside && it.traffic.calls > 0))
    }

    /// Has a row for each of the members that fail most, and names the busiest of the others.
    fn folded(&self, group: &Group<'_>) -> Card {
        let volume = |service: &Service| service.traffic.as_ref().map(Volume::from).unwrap_or_default();
        let mut members = group.members.clone();
        members.sort_by_key(|it| Reverse(volume(it).urgency()));
        let (failing, others) = members.split_at(members.partition_point(|it| volume(it).is_failing()));
        let rows = failing
            .iter()
            .take(NAMED_MEMBERS)
            .map(|it| Row::new(Caption { detail: String::new(), ..self.caption(it) }));
        let mut card = Card { rows: rows.collect(), ..group_card(group) };
        if failing.len() > NAMED_MEMBERS {
            card.head.alarm = format!("▲ {} with errors", failing.len());
        }
        let named =
            |many: usize| others.iter().take(many).map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
        let fitting =
            (2..=4).take_while(|&many| Font::Small.width(&named(many)) <= SAMPLE_WIDTH).last().unwrap_or(1);
        card.footer = named(fitting) + if others.len() > fitting { ", …" } else { "" };
        card
    }
}

fn group_card(group: &Group<'_>) -> Card {
    let head = Caption {
        detail: count(group.members.len(), "service"),
        subject: Some(Subject::Group(group.name.clone())),
        ..Caption::new(Icon::Group, &group.name)
    };
    Card::new(head, Tone::Stack)
}

fn service_caption(service: &Service, is_entry: bool) -> Caption {
    let volume = service.traffic.as_ref().map(Volume::from);
    Caption {
        detail: volume.map_or_else(|| "no traces".to_owned(), |volume| volume.amount()),
        alarm: volume.map(|volume| volume.alarm()).unwrap_or_default(),
        subject: Some(Subject::Service(service.name.clone())),
        ..Caption::new(if is_entry { Icon::Entry } else { Icon::Service }, &service.name)
    }
}
