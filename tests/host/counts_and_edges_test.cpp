// The readers of count tables and of networks.
#include <fmt/format.h>

#include <array>

#include "host/io/counts.hpp"
#include "host/io/network.hpp"
#include "tests/support/refusal.hpp"

namespace manychain::test {
namespace {

using testing::ElementsAre;

TEST(Counts, ReadsCommonLayoutsIdentically) {
  for (const char* text : {"a,b,c\n0,4,0\n2,0,1\n7,3,3\n0,0,5\n1,1,1",
                           "site,a,b,c\ns1,0,4,0\ns2,2,0,1\ns3,7,3,3\ns4,0,0,5\ns5,1,1,1",
                           "core,a,b,c\n1,0,4,0\n2,2,0,1\n3,7,3,3\n4,0,0,5\n5,1,1,1",
                           "Plot,a,b,c\n17,0,4,0\n9,2,0,1\n31,7,3,3\n4,0,0,5\n50,1,1,1",
                           ",0,1,2\n0,0,4,0\n1,2,0,1\n2,7,3,3\n3,0,0,5\n4,1,1,1",
                           "Mites\r\na;b;c\r\n0;4,0;0\r\n2;0;1\r\n7;3;3\r\n0;0;5\r\n1;1;1",
                           "0,4,0\n2,0,1\n7,3,3\n0,0,5\n1.0,1e0,1"}) {
    const Counts counts = read_counts({text, "counts.csv"});
    EXPECT_EQ(counts.cells, (std::vector<double>{0, 2, 7, 0, 1, 4, 0, 3, 0, 1, 0, 1, 3, 5, 1})) << text;
    EXPECT_EQ(counts.column_count, 3) << text;
  }
}

TEST(Counts, RejectsInvalidOrAmbiguousCellsWithLocation) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"a,b\n1,-2", "line 2, column 'b': -2 is negative"},
           {"a,b\n1,2.5", "line 2, column 'b': 2.5 is no count"},
           {"a,b\n1,2\n1O,3\n4,5", "line 3, column 'a': '1O' is not a plain number"},
           {"a,b\n1,2\n3,", "column 'b' (line 3)"},
           {"3,1,2\n4,0,0", "line 1 could be a header or counts"},
           {"a,b,Total\n1,2,3", "margin"},
           {"site,a\nx,1\nTotal,1", "margin"},
           {"site\nx\ny", "no column of counts"}}) {
    EXPECT_THAT(get_input_error([&text = text] { read_counts({text, "counts.csv"}); }), HasSubstr(message));
  }
}

Network parse_network(const std::string& edges, const std::string& inspections = "vertex,detected",
                      std::optional<SimilarNames> similar_names = {}) {
  NetworkReader reader({edges, "edges.csv"}, similar_names);
  reader.add_inspections({inspections, "seen.csv"});
  return std::move(reader).finish();
}

TEST(Edges, KeepsNamesAsTextAndDeduplicatesEdges) {
  for (const char* text :
       {"from,to\n7,007\n007,NA\nz,z", ",Target,Source,weight\n0,007,7,1\n1,7,007,1\n2,NA,007,1\n3,z,z,1",
        "Contacts\nfrom\tto\n\"7\"\t 007\n\n007\tNA\nz\tz\n"}) {
    const Network network = parse_network(text, "detected,vertex\nYes,NA\n0,7");
    EXPECT_EQ(network.vertices, (std::vector<std::string>{"7", "007", "NA", "z"})) << text;
    EXPECT_EQ(network.edges, (decltype(network.edges){{0, 1}, {1, 2}})) << text;
    EXPECT_EQ(network.inspections, (std::vector{Inspection::not_detected, Inspection::none,
                                                Inspection::detected, Inspection::none}));
  }
}

TEST(Edges, RejectsSimilarNamesByDefault) {
  for (const auto& [first, second, merged] : std::vector<std::array<std::string, 3>>{
           {"2", "2.0", "2"},
           {"2.00", "2", "2"},
           {"2,0", "2.0", "2"},
           {"1e+05", "100000", "100000"},
           {"90071992547409931.0", "90071992547409931", "90071992547409931"},
           {"1.10", "1.1", "1.1"},
           {"Bo", "bo", "Bo"},
           {"new york", "New York", "new york"}}) {
    const std::string edges = fmt::format("from;to\nx;{}\n{};z", first, second);
    const std::string one_edge = fmt::format("from;to\nx;{}", first);
    const std::string inspections = fmt::format("vertex;detected\n{};1", second);
    EXPECT_THAT(get_input_error([&] { parse_network(edges); }),
                HasSubstr("line 3: '" + second + "' may be another spelling"));
    EXPECT_THAT(get_input_error([&] { parse_network(one_edge, inspections); }), HasSubstr("similar_names"));
    const Network path = parse_network(edges, inspections, SimilarNames::merge);
    EXPECT_THAT(path.vertices, ElementsAre("x", merged, "z"));
    EXPECT_EQ(path.edges, (decltype(path.edges){{0, 1}, {1, 2}}));
    EXPECT_EQ(parse_network(one_edge, inspections, SimilarNames::merge).inspections[1], Inspection::detected);
    EXPECT_THAT(parse_network(edges, inspections, SimilarNames::separate).vertices,
                ElementsAre("x", first, second, "z"));
  }
  EXPECT_EQ(parse_network("from,to\nAnn,Bo\n90071992547409931,90071992547409932\n2.0,inf").vertices.size(),
            6);
}

TEST(Edges, RejectsInvalidFilesWithLocation) {
  const auto get_network_error = [](const std::string& edges,
                                    const std::string& inspections = "vertex,detected") {
    return get_input_error([&] { parse_network(edges, inspections); });
  };
  EXPECT_THAT(get_network_error("a,b\nb,c"), HasSubstr("edges.csv: the header must name one column 'from'"));
  EXPECT_THAT(get_network_error("from,to\na,"), HasSubstr("line 2, column 'to'"));
  EXPECT_THAT(get_network_error("from,to\na,b,c"), HasSubstr("line 2, column 3: the row has 3 cells"));
  EXPECT_THAT(get_network_error("from,to\nalpha,beta", "vertex,detected\nalpah,1"),
              HasSubstr("did you mean 'alpha'"));
  EXPECT_THAT(get_network_error("from,to\na,b", "vertex,detected\na,2"), HasSubstr("seen.csv, line 2"));
  EXPECT_THAT(get_network_error("from,to\na,b", "vertex,detected\na,1\na,0"), HasSubstr("inspected twice"));
}

}  // namespace
}  // namespace manychain::test
