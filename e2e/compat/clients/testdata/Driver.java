import java.io.StringReader;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.*;
import java.util.*;
import org.postgresql.PGConnection;

/** JDBC: every type, prepared statements, batches, cancellation and DatabaseMetaData. */
public class Driver {
  interface Step {
    void run() throws Exception;
  }

  static Connection conn;
  static boolean failed;

  public static void main(String[] args) throws Exception {
    URI server = URI.create(args[0]);
    String url = "jdbc:postgresql://%s:%d%s?prepareThreshold=2&reWriteBatchedInserts=true";
    conn = DriverManager.getConnection(url.formatted(server.getHost(), server.getPort(), server.getPath()), server.getUserInfo(), "");
    execute(Files.readString(Path.of("types.sql")));
    PreparedStatement values = conn.prepareStatement("SELECT key, ARRAY(SELECT json_array_elements_text(value)) FROM json_each(?::json)");
    values.setString(1, Files.readString(Path.of("values.json")));
    for (ResultSet types = values.executeQuery(); types.next(); ) {
      String name = types.getString(1);
      String[] literals = (String[]) types.getArray(2).getArray();
      step(name, () -> roundTrip(name, "?::" + name, literals));
      step(name + "[]", () -> roundTrip(name + "[]", "ARRAY[?::" + name + ", NULL]", literals));
    }
    step("batches", Driver::batches);
    step("transactions", Driver::transactions);
    step("calls", Driver::calls);
    step("cancellation", Driver::cancellation);
    metadata();
    System.exit(failed ? 1 : 0);
  }

  /** A step that fails does not hide those after it. */
  static void step(String name, Step step) {
    print("==", name);
    try {
      step.run();
    } catch (Exception e) {
      System.err.println(name + ": " + e);
      failed = true;
    }
  }

  static void print(Object... values) {
    System.out.println(Arrays.deepToString(values));
  }

  static void execute(String sql) throws SQLException {
    try (Statement s = conn.createStatement()) {
      s.execute(sql);
    }
  }

  /** Prints rows, without the columns that hold OIDs. */
  static void printRows(ResultSet rows) throws SQLException {
    while (rows.next()) {
      List<String> row = new ArrayList<>();
      for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
        if (!Set.of("SPECIFIC_NAME", "PAGES", "CARDINALITY").contains(rows.getMetaData().getColumnLabel(i).toUpperCase())) {
          row.add(rows.getString(i));
        }
      }
      print(row.toArray());
    }
  }

  /** Goes over the values twice, since the driver turns to binary once a statement is in use. */
  static void roundTrip(String column, String source, String[] literals) throws SQLException {
    execute("DROP TABLE IF EXISTS sample; CREATE TABLE sample (v " + column + ")");
    PreparedStatement read = conn.prepareStatement("SELECT " + source);
    PreparedStatement write = conn.prepareStatement("INSERT INTO sample VALUES (?::" + column + ") RETURNING v, v::text");
    for (int round = 0; round < 2; round++) {
      for (String literal : Arrays.copyOf(literals, literals.length + 1)) {
        read.setString(1, literal);
        ResultSet value = read.executeQuery();
        value.next();
        // The driver reads money as a double, which has no cast back.
        write.setObject(1, column.equals("money") ? value.getString(1) : value.getObject(1));
        ResultSet stored = write.executeQuery();
        stored.next();
        print(stored.getObject(1), stored.getString(2));
      }
    }
    ResultSetMetaData m = conn.prepareStatement("SELECT v FROM sample").getMetaData();
    print(m.getColumnTypeName(1), m.getColumnType(1), m.getPrecision(1), m.getScale(1), m.getTableName(1), m.isNullable(1));
    print(write.getParameterMetaData().getParameterTypeName(1));
  }

  static void batches() throws Exception {
    execute("CREATE TABLE item (id serial PRIMARY KEY, name varchar(20) NOT NULL UNIQUE, price numeric(8,2) DEFAULT 1)");
    PreparedStatement insert = conn.prepareStatement("INSERT INTO item (name) VALUES (?)");
    for (int n = 0; n < 1000; n++) {
      insert.setString(1, "item " + n);
      insert.addBatch();
    }
    print(insert.executeBatch().length);
    PreparedStatement keyed = conn.prepareStatement("INSERT INTO item (name) VALUES (?)", Statement.RETURN_GENERATED_KEYS);
    for (String name : List.of("a", "b")) {
      keyed.setString(1, name);
      keyed.addBatch();
    }
    print(keyed.executeBatch());
    printRows(keyed.getGeneratedKeys());
    Statement mixed = conn.createStatement();
    mixed.addBatch("DELETE FROM item WHERE name = 'b'");
    mixed.addBatch("INSERT INTO item (name) VALUES ('a')");
    try {
      mixed.executeBatch();
    } catch (BatchUpdateException e) {
      print(e.getSQLState(), e.getUpdateCounts());
    }
    print(conn.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY item (name) FROM STDIN CSV", new StringReader("c\nd\n")));
  }

  static void transactions() throws SQLException {
    conn.setAutoCommit(false);
    conn.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
    Savepoint before = conn.setSavepoint();
    execute("DELETE FROM item");
    conn.rollback(before);
    Statement paged = conn.createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE);
    paged.setFetchSize(2);
    ResultSet rows = paged.executeQuery("SELECT id, price FROM item WHERE id <= 5 ORDER BY id");
    while (rows.next()) {
      rows.updateInt("price", rows.getInt("id") * 2);
      rows.updateRow();
    }
    print(conn.getTransactionIsolation(), rows.getMetaData().isAutoIncrement(1), conn.getSchema(), conn.isValid(10));
    conn.setAutoCommit(true);
    printRows(conn.createStatement().executeQuery("SELECT count(*), {fn floor(sum(price))} FROM item"));
  }

  static void calls() throws SQLException {
    execute("CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql AS 'SELECT n * 2'");
    execute("CREATE PROCEDURE bump(INOUT n int, step int DEFAULT 1) LANGUAGE plpgsql AS 'BEGIN n := n + step; END'");
    CallableStatement function = conn.prepareCall("{? = call twice(?)}"), procedure = conn.prepareCall("CALL bump(?)");
    function.registerOutParameter(1, Types.INTEGER);
    function.setInt(2, 21);
    function.execute();
    procedure.registerOutParameter(1, Types.INTEGER);
    procedure.setInt(1, function.getInt(1));
    procedure.execute();
    print(procedure.getInt(1));
  }

  static void cancellation() throws SQLException {
    Statement slow = conn.createStatement();
    slow.setQueryTimeout(1); // on which the driver sends a cancel request
    try {
      slow.execute("SELECT pg_sleep(60)");
      throw new AssertionError("the statement was not canceled");
    } catch (SQLException e) {
      print(e.getSQLState(), conn.isValid(10));
    }
  }

  static void metadata() throws SQLException {
    execute("""
        CREATE TABLE sale (n bigint GENERATED ALWAYS AS IDENTITY, item int REFERENCES item ON DELETE CASCADE, note text DEFAULT 'none',
          at timestamptz(3), m mood, p positive, tags text[], PRIMARY KEY (item, n));
        CREATE INDEX ON sale (lower(note), at DESC) WHERE n > 0;
        CREATE VIEW names AS SELECT name FROM item;
        COMMENT ON TABLE sale IS 'what was sold';
        COMMENT ON COLUMN sale.note IS 'any';
        GRANT SELECT ON sale TO PUBLIC""");
    DatabaseMetaData m = conn.getMetaData();
    step("server", () -> print(m.getDatabaseMajorVersion(), m.getMaxColumnNameLength(), m.getMaxColumnsInIndex(), m.getDefaultTransactionIsolation()));
    step("keywords", () -> print(m.getSQLKeywords().contains("ilike")));
    step("catalogs", () -> printRows(m.getCatalogs()));
    step("schemas", () -> printRows(m.getSchemas()));
    step("tables", () -> printRows(m.getTables(null, "public", "%", null)));
    step("columns", () -> printRows(m.getColumns(null, "public", "%", "%")));
    step("primary keys", () -> printRows(m.getPrimaryKeys(null, "public", "sale")));
    step("row identifiers", () -> printRows(m.getBestRowIdentifier(null, "public", "sale", 0, true)));
    step("imported keys", () -> printRows(m.getImportedKeys(null, "public", "sale")));
    step("exported keys", () -> printRows(m.getExportedKeys(null, "public", "item")));
    step("indexes", () -> printRows(m.getIndexInfo(null, "public", "sale", false, false)));
    step("functions", () -> printRows(m.getFunctions(null, "public", "%")));
    step("function columns", () -> printRows(m.getFunctionColumns(null, "public", "%", "%")));
    step("procedures", () -> printRows(m.getProcedures(null, "public", "%")));
    step("procedure columns", () -> printRows(m.getProcedureColumns(null, "public", "%", "%")));
    step("user-defined types", () -> printRows(m.getUDTs(null, "public", "%", null)));
    step("table privileges", () -> printRows(m.getTablePrivileges(null, "public", "sale")));
    step("column privileges", () -> printRows(m.getColumnPrivileges(null, "public", "sale", "note")));
    step("type info", () -> print(m.getTypeInfo().next()));
  }
}
