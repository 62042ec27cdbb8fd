-- CSI Survey's tables. Positions are metres on the floor's plan.
-- Unknown times and levels are NaN, and other unknown numbers are 0.

-- IF NOT EXISTS would need the right to make schemas, even where an administrator has made this one.
DO $$ BEGIN
    IF to_regnamespace('csi_survey') IS NULL THEN CREATE SCHEMA csi_survey; END IF;
END $$;

CREATE TABLE csi_survey.format (version integer NOT NULL);

-- A survey. `extras` has its plans, drawings, set-ups and tracks, as in a .npz export.
CREATE TABLE csi_survey.sites (
    site integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    exported timestamptz NOT NULL DEFAULT now(),
    simulated boolean NOT NULL,
    about jsonb NOT NULL,
    extras bytea NOT NULL
);

CREATE TABLE csi_survey.floors (
    site integer REFERENCES csi_survey.sites ON DELETE CASCADE,
    floor integer,
    name text NOT NULL,
    PRIMARY KEY (site, floor)
);

-- A receiver, or a fixed sender. Its floor, x and y are null until it is placed.
CREATE TABLE csi_survey.nodes (
    site integer REFERENCES csi_survey.sites ON DELETE CASCADE,
    node integer,
    name text NOT NULL,
    floor integer,
    x double precision,
    y double precision,
    PRIMARY KEY (site, node)
);

CREATE TABLE csi_survey.points (
    site integer REFERENCES csi_survey.sites ON DELETE CASCADE,
    point integer,
    floor integer NOT NULL,
    x double precision NOT NULL,
    y double precision NOT NULL,
    note text NOT NULL,
    PRIMARY KEY (site, point)
);

-- A visit to a point, or a walk, whose `point` is null. `digest` is of its CSI.
CREATE TABLE csi_survey.captures (
    site integer REFERENCES csi_survey.sites ON DELETE CASCADE,
    capture integer,
    point integer,
    floor integer NOT NULL,
    role text NOT NULL CHECK (role IN ('train', 'test')),
    started_s double precision,
    simulated boolean NOT NULL,
    digest text NOT NULL,
    PRIMARY KEY (site, capture),
    FOREIGN KEY (site, point) REFERENCES csi_survey.points ON DELETE CASCADE
);
CREATE INDEX ON csi_survey.captures (site, point);

-- One node's share of a capture, with the NumPy types and the shape of each of its packets.
-- The shape is stream, antenna, subcarrier and (real, imaginary); a dataset's CSI has no last axis.
CREATE TABLE csi_survey.recordings (
    site integer,
    capture integer,
    node integer,
    hardware text NOT NULL,
    value_type text NOT NULL,
    shape integer[] NOT NULL,
    header_type text NOT NULL,
    PRIMARY KEY (site, capture, node),
    FOREIGN KEY (site, capture) REFERENCES csi_survey.captures ON DELETE CASCADE
);

-- One node's record of a packet. `record` is its turn at that node, and all nodes that heard the transmission share
-- `packet`. `header` and `csi` are the hardware's own values, little-endian.
-- The two large tables have no foreign keys, since checking one for each row would take longer than all the rest.
CREATE TABLE csi_survey.packets (
    time_s double precision NOT NULL,
    sender bigint NOT NULL,
    key bigint NOT NULL,
    site integer NOT NULL,
    capture integer NOT NULL,
    node integer NOT NULL,
    record integer NOT NULL,
    packet integer NOT NULL,
    rss_dbm real NOT NULL,
    width_mhz integer NOT NULL,
    subcarriers integer NOT NULL,
    channel integer NOT NULL,
    streams smallint NOT NULL,
    antennas smallint NOT NULL,
    header bytea NOT NULL,
    csi bytea NOT NULL
);
ALTER TABLE csi_survey.packets ALTER csi SET STORAGE EXTERNAL;  -- CSI hardly compresses, and trying is slow
CREATE INDEX ON csi_survey.packets (site, capture, node);

-- Where a walk was at one packet.
CREATE TABLE csi_survey.paths (
    x double precision NOT NULL,
    y double precision NOT NULL,
    site integer NOT NULL,
    capture integer NOT NULL,
    packet integer NOT NULL,
    PRIMARY KEY (site, capture, packet)
);

CREATE FUNCTION csi_survey.delete_packets() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM csi_survey.packets WHERE site = OLD.site AND capture = OLD.capture;
    DELETE FROM csi_survey.paths WHERE site = OLD.site AND capture = OLD.capture;
    RETURN NULL;
END $$;
CREATE TRIGGER delete_packets AFTER DELETE ON csi_survey.captures
    FOR EACH ROW EXECUTE FUNCTION csi_survey.delete_packets();

CREATE VIEW csi_survey.located_packets AS
    SELECT packets.*, captures.floor, captures.role, coalesce(points.x, paths.x) AS x, coalesce(points.y, paths.y) AS y
    FROM csi_survey.packets
    JOIN csi_survey.captures USING (site, capture)
    LEFT JOIN csi_survey.points USING (site, point)
    LEFT JOIN csi_survey.paths USING (site, capture, packet);

-- What `serve` logs. A building is the name that it is given with --site, and need not be one of the sites above.
CREATE TABLE csi_survey.fixes (
    building text,
    name text,
    time timestamptz,
    x double precision NOT NULL,
    y double precision NOT NULL,
    radius90 double precision NOT NULL,
    floor text NOT NULL,
    room text NOT NULL,
    fits boolean NOT NULL,
    simulated boolean NOT NULL,
    rough boolean NOT NULL,
    PRIMARY KEY (building, name, time)
);

CREATE TABLE csi_survey.events (
    building text,
    name text,
    time timestamptz,
    event text,
    floor text NOT NULL,
    room text NOT NULL,
    simulated boolean NOT NULL,
    PRIMARY KEY (building, name, time, event)
);
