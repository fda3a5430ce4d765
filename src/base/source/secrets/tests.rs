//! Keys are assembled here from seeded noise, so that the source holds none.

use super::*;

const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";
const PASSWORD: &str = concat!("Wren5", "-Gable9-Tarn");

fn noise(random: &mut fastrand::Rng, alphabet: &str, length: usize) -> String {
    (0..length).map(|_| alphabet.as_bytes()[random.usize(..alphabet.len())] as char).collect()
}

fn values(text: &str, syntax: Syntax) -> Vec<(&str, Confidence)> {
    find(text, syntax)
        .into_iter()
        .filter(|secret| secret.kind != SecretKind::Placed)
        .map(|secret| (&text[secret.value], secret.confidence))
        .collect()
}

#[test]
fn nearly_every_random_key_of_a_format_is_found_whole() {
    let formats = [
        ("sk-", ALPHANUMERIC, 48),
        ("sk-proj-", ALPHANUMERIC, 156),
        ("sk-ant-api03-", ALPHANUMERIC, 95),
        ("AKIA", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16),
        ("AIza", ALPHANUMERIC, 35),
        ("ghp_", ALPHANUMERIC, 36),
        ("glpat-", ALPHANUMERIC, 20),
        ("xoxb-2048163264128-4096819216384-", ALPHANUMERIC, 24),
        ("sk_live_", ALPHANUMERIC, 24),
        ("SK", HEX, 32),
        ("SG.", ALPHANUMERIC, 66),
        ("hf_", &ALPHANUMERIC[..52], 34),
        ("dapi", HEX, 32),
        ("abc8Q~", ALPHANUMERIC, 34),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (prefix, alphabet, length) in formats {
        let is_found = |_: &usize| {
            let key = format!("{prefix}{}", noise(&mut random, alphabet, length));
            values(&format!("connect('{key}')"), Syntax::Quoted) == [(key.as_str(), Confidence::High)]
        };
        let found = (0..500).filter(is_found).count();
        assert!(found >= 495, "{prefix}: {found} of 500");
    }
}

#[test]
fn a_password_is_found_however_it_is_given() {
    let quoted = [
        "db_password: str = \"@\"",
        "connect(host=host, password='@')",
        "{\"smtpPassword\": \"@\"}",
        "os.environ[\"PGPASSWORD\"] = \"@\"",
        "os.getenv(\"DB_PASS\", \"@\")",
        "process.env.DB_PASSWORD ?? '@'",
        "auth: { user, pass: '@' }",
        "password = (\n    \"@\"\n)",
        "\"Server=db;User Id=app;Password=@;\"",
        "\"host=db dbname=app password=@ port=5432\"",
        "[\"--password\", \"@\"]",
        "variable \"db_password\" {\n  type = string\n  default = \"@\"\n}",
    ];
    let bare = [
        "DB_PASSWORD=@\n",
        "password: @ # note",
        "db: {password: @, port: 1}",
        "- name: DB_PASSWORD\n  value: @\n",
        "- \"MYSQL_PWD=@\"",
    ];
    for (forms, syntax) in [(&quoted[..], Syntax::Quoted), (&bare[..], Syntax::Bare)] {
        for form in forms {
            assert_eq!(values(&form.replace('@', PASSWORD), syntax), [(PASSWORD, Confidence::High)], "{form}");
        }
    }
    let url = format!("postgres://app:{PASSWORD}@db.internal:5432/app");
    assert_eq!(values(&url, Syntax::Quoted), [(PASSWORD, Confidence::High)]);
    assert_eq!(values(&url.replace("db.internal", "localhost"), Syntax::Quoted), [(PASSWORD, Confidence::Medium)]);
}

#[test]
fn placeholders_masks_and_references_are_not_secrets() {
    let lines = [
        "key = 'sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'",
        "key = 'sk-proj-your-own-key-goes-right-here'",
        "id = 'AKIAIOSFODNN7EXAMPLE'",
        "hf_downloadEverythingFromTheModelHub()",
        "name = 'task-2f9c1d0e4b7a48c6a1f3e5d7b9c0a2e4'",
        "password = os.environ['DB_PASSWORD']",
        "connect(host=host, password=password2)",
        "password = '${DB_PASSWORD}'",
        "password = f'{prefix}9aB!'",
        "password = '********'",
        "password = '<password>'",
        "password = 'DB_PASSWORD_2'",
        "password_field = 'Input7-Field2'",
        "{'password': 'Passwort', 'forgotPassword': 'Oubli3-Passe!'}",
        "type = hidden ? 'password' : 'Text1-Field'",
        "url = 'postgres://user:password@localhost/db'",
        "url = f'postgres://{user}:{secret}@{host}/db'",
        "url = 'http://localhost:3000?to=me@host.org'",
        "print('password=' + value + '1A!')",
        "api_key = 'projects_2024_quarterly_reporting'",
        "pem.replace('-----BEGIN PRIVATE KEY-----', '').replace('-----END PRIVATE KEY-----', '')",
    ];
    for line in lines {
        assert_eq!(values(line, Syntax::Quoted), [], "{line}");
    }
    assert_eq!(
        values(
            "password: !vault Ab1!cdefg\nsecret: ${{ secrets.KEY }}\n- A=${DB_PASSWORD:?Set it}\nDB_PASSWORD=\nX=Ab1!cdefg",
            Syntax::Bare
        ),
        []
    );
}

#[test]
fn a_private_key_is_found_with_real_or_escaped_line_ends() {
    let mut random = fastrand::Rng::with_seed(2);
    for separator in ["\n", "\\n", "\\n\" +\n    \""] {
        let body = [64, 64, 24].map(|length| noise(&mut random, ALPHANUMERIC, length)).join(separator);
        let text = format!("-----BEGIN RSA PRIVATE KEY-----{separator}{body}{separator}-----END RSA PRIVATE KEY-----");
        assert_eq!(values(&text, Syntax::Quoted), [(body.as_str(), Confidence::High)]);
    }
}

#[test]
fn a_key_without_a_prefix_is_known_by_its_name() {
    let key = noise(&mut fastrand::Rng::with_seed(3), ALPHANUMERIC, 40);
    let confidence = |name: &str| values(&format!("{name} = '{key}'"), Syntax::Quoted).first().map(|found| found.1);
    assert_eq!(confidence("aws_secret_access_key"), Some(Confidence::High));
    assert_eq!(confidence("search_api_key"), Some(Confidence::Medium));
    assert_eq!((confidence("cache_key"), confidence("next_page_token")), (None, None));
}

#[test]
fn no_text_makes_the_search_panic() {
    let pieces = [
        "password",
        "--password",
        "api_key",
        "://",
        "@",
        ":",
        "=",
        "==",
        "\"",
        "'",
        "\\",
        " ",
        "\n",
        "é",
        "…",
        "sk-",
        "8Q~",
        "JQQJ99",
        "-----BEGIN PRIVATE KEY-----",
        "variable ",
        "mysql -p",
        " -u",
        "\0",
        "auth=(",
        "Bearer ",
        "/hooks/",
        "?sig=",
        "{",
        ",",
        ";",
        "aB3dE5gH7jK9mN1pQ2sT4vW6",
        PASSWORD,
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..5000 {
        let text: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for syntax in [Syntax::Quoted, Syntax::Bare, Syntax::Command] {
            let found = find(&text, syntax);
            assert!(found.iter().all(|secret| secret.mask(&text) != text[secret.value.clone()]), "{text}");
            assert!(found.windows(2).all(|pair| pair[0].value.end <= pair[1].value.start), "{text}");
        }
    }
}

fn masked(text: &str, syntax: Syntax) -> Vec<&str> {
    find(text, syntax).into_iter().map(|secret| &text[secret.value]).collect()
}

#[test]
fn a_credential_is_masked_by_its_place_whatever_it_looks_like() {
    let forms = [
        r#"get(url, headers={"Authorization": "Bearer @"})"#,
        r#"headers["authorization"] = 'Token @'"#,
        r#"{ Authorization: `Basic @` }"#,
        r#"run("curl -H 'Authorization: Bearer @' " + url)"#,
        r#""HEADERS={\"Authorization\":\"Bearer @\"}""#,
        r#"get(url, auth=("ann", "@"))"#,
        "get(url, auth=HTTPBasicAuth(\n    user,\n    '@',\n))",
        r#"'Basic ' + btoa('ann:@')"#,
        r#"run("mysql -u root -p@ -e " + query)"#,
        r#"run(["mysql", "-u", "root", "-p", "@"])"#,
        r#"run("curl -u ann:@ " + url)"#,
        r#"run("curl --user 'ann:@' " + url)"#,
        r#"run(f"sshpass -p '@' ssh {host}")"#,
        r#"run("redis-cli -h cache -a @ get " + key)"#,
        r#"run("PGPASSWORD=@ psql " + name)"#,
        r#"run("deploy --api-key @")"#,
        r#""https://ann:@%files.test/a""#,
    ];
    for value in ["Tulip", &noise(&mut fastrand::Rng::with_seed(5), ALPHANUMERIC, 28)] {
        for form in forms {
            let text = form.replace('@', value).replace('%', "@");
            assert_eq!(masked(&text, Syntax::Quoted), [value], "{text}");
        }
    }
}

#[test]
fn a_key_is_masked_in_a_header_a_webhook_and_a_signed_url() {
    let forms = [
        r#"{"X-Api-Key": "@"}"#,
        r#"request.add_header("X-Auth-Token", "@")"#,
        r#"post("https://chat.test/api/webhooks/1234/@")"#,
        r#"post("https://hooks.relay.test/catch/81/@/")"#,
        r#"get("https://files.test/a.pdf?X-Amz-Expires=60&X-Amz-Signature=@")"#,
        r#"get("https://files.test/a.pdf?sv=2024-11-04&sig=@&se=1")"#,
        r#"post("https://jobs.test/api/run?code=@")"#,
        r#"get(url, auth=("@", ""))"#,
        r#"get(url, cookies={"session": "@"})"#,
        r#"{"Authorization": "Bearer " + "@"}"#,
        r#"run("cloud configure set secret_access_key @")"#,
        r#"run("echo @ | registry login --password-stdin")"#,
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for alphabet in [HEX, ALPHANUMERIC].repeat(100) {
        let key = noise(&mut random, alphabet, 32);
        for form in forms {
            assert_eq!(masked(&form.replace('@', &key), Syntax::Quoted), [&*key], "{form}");
        }
    }
}

#[test]
fn what_only_resembles_a_credentials_place_is_left() {
    let lines = [
        r#"get(url, headers={"Authorization": f"Bearer {token}"})"#,
        r#"{"Authorization": "Bearer " + token, "Accept": "text/html"}"#,
        "{ Authorization: `Bearer ${process.env.TOKEN}` }",
        "get(url, auth=(user, password), token=token, api_key=settings.KEY2)",
        r#"run("mkdir -p build && docker run -u 1000:1000 -p 8080:80 app")"#,
        r#"run("mysql -u root -p" + password)"#,
        r#"stop_token = "end_of_text""#,
        r#"fetch(url, { credentials: "same-origin" })"#,
        r#"get("https://docs.test:8443/guides/getting-started-with-v2-2024?to=me@host.test")"#,
        "a Bearer token is required",
    ];
    for line in lines {
        assert_eq!(masked(line, Syntax::Quoted), [""; 0], "{line}");
    }
}

#[test]
fn ciphertext_colours_and_shortened_examples_are_not_reported() {
    let body = noise(&mut fastrand::Rng::with_seed(7), ALPHANUMERIC, 60);
    let lines = [
        format!("api_key: encrypted:{body}"),
        format!("password: gAAAAA{body}"),
        format!("api_key: Ag{}", body.repeat(8)),
        format!("token: {body}..."),
        r#"pass: "\033[32;1mOK""#.to_owned(),
        "password: パスワード".to_owned(),
    ];
    for line in lines {
        assert_eq!(values(&line, Syntax::Bare), [], "{line}");
    }
}
