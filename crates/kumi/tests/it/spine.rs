//! A team does its work from one command, and coordination costs no request.

use kumi_testkit::{Request, Response, Wire, call, json};

use crate::support::{World, assigned, complete, entry};

#[test]
fn a_chain_of_twenty_tasks_takes_twenty_requests_on_every_wire_format() {
    let link =
        |n: u32| json!({"id": n, "subject": "Step", "blockedBy": Vec::from_iter(n.checked_sub(1))});
    let members = ["a", "b", "c"].map(|name| json!({"name": name}));
    let team = json!({"members": members, "tasks": Vec::from_iter((0..20).map(link))});
    for wire in Wire::ALL {
        let mut world = World::new();
        world.wire = wire;
        world.server.respond(|request| complete(&assigned(request), "Done"));

        let result = world.run_team(&team.to_string(), &["--model", "scripted"]).exits(0).json();

        let order: Vec<_> = world.server.requests().iter().map(assigned).collect();
        assert_eq!(order, Vec::from_iter((0..20).map(|n| n.to_string())));
        assert_eq!(result["num_turns"], 20);
        assert!(["a", "b", "c"].iter().all(|name| !world.server.requests_from(name).is_empty()));
    }
}

#[test]
fn a_lead_gets_three_reviews_in_ten_requests() {
    let names = ["a", "b", "c"];
    let world = World::new();
    for name in names {
        world.write(&format!("{name}.txt"), "some text\n");
    }
    world.server.script("team-lead", move |model| {
        let task = |name| {
            call("TaskCreate", json!({"subject": format!("Review {name}.txt"), "owner": name}))
        };
        model.request().reply(names.map(task));
        model
            .request()
            .reply(names.map(|name| call("Agent", json!({"name": name, "prompt": "Review."}))));
        model.request().reply("Waiting.");
        let request = model.request();
        assert!(names.iter().all(|name| request.news().contains(&format!("{name} is fine"))));
        request.reply("All three are fine.");
    });
    world.server.respond(|request| match request.turns() {
        0 => Response::from(call("Read", json!({"file_path": format!("{}.txt", request.who())}))),
        _ => complete(&assigned(request), &format!("{} is fine", request.who())).into(),
    });

    let run = world.run(&["run", "Review the three files."]).exits(0);

    assert_eq!(run.stdout, "All three are fine.\n");
    let requests = world.server.requests();
    assert_eq!(requests.len(), 10);
    assert!(requests.iter().map(Request::size).sum::<usize>() <= 139_000);
}

#[test]
fn a_task_is_completed_only_once_its_verify_passes() {
    let world = World::new();
    let write = |text| call("Write", json!({"file_path": "port.txt", "content": text}));
    world.server.script("builder", move |model| {
        model.request().reply([write("8080"), complete("port", "Set")]);
        let request = model.request();
        assert!(request.news().contains("its verify gate failed"));
        request.reply([write("9090"), complete("port", "Set again")]);
    });
    let team = "{members: [name: builder], tasks: [{id: port, subject: Set it, verify: grep 9090 port.txt}]}";

    let result = world.run_team(team, &["--permission-mode", "acceptEdits"]).exits(0).json();

    assert_eq!(entry(&result["tasks"], "port")["result"], "Set again");
    assert_eq!(world.read("port.txt"), "9090");
}

#[test]
fn reviewers_share_one_cached_diff_and_cannot_edit_in_any_mode() {
    let world = World::repository(&[("app.py", "safe()\n")]);
    world.write("app.py", &"eval(input())\n".repeat(500));
    world.server.respond(|request| match (request.who(), request.turns()) {
        ("security", 0) => call("Write", json!({"file_path": "app.py", "content": ""})),
        (who, _) => complete(&assigned(request), &format!("The findings of {who}.")),
    });

    let run = world.run(&["review", "--permission-mode", "bypassPermissions"]).exits(0);

    assert!(run.stdout.starts_with("The findings of editor.\n"));
    assert!(world.read("app.py").starts_with("eval"));
    let requests = world.server.requests();
    assert!(requests.iter().all(|request| request.system().contains("+eval(input())")));
    assert_eq!(requests.iter().filter(|request| request.usage().cache_read < 1500).count(), 1);
    assert!(requests.last().unwrap().news().contains("The findings of security."));
}
